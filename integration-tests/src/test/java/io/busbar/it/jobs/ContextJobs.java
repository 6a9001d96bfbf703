package io.busbar.it.jobs;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.NativeBindings;
import io.busbar.tools.jobs.ExecutorQuery;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

/** Jobs that watch their thread's CUDA context. They need a GPU. */
public final class ContextJobs {
  public static final Job ALL_REDUCE = Job.of(ContextJobs::allReduce);

  private static final class Cuda {
    static {
      NativeBindings.bind(Cuda.class, "libcuda.so.1");
    }

    static native int cuCtxGetCurrent(long[] context);

    static native int cuCtxCreate_v2(long[] context, int flags, int device);

    static native int cuCtxDestroy_v2(long context);
  }

  private ContextJobs() {}

  /** Sums device buffers on a new thread, which has no context or, if asked, a second one. */
  static List<String> allReduce(Driver driver) {
    boolean hasOne = driver.argument.equals("second");
    ExecutorQuery.ask(driver.context, 2, () -> 0);
    return BarrierCollectives.<Integer, String>mapPartitions(
            driver.context.parallelize(List.of(), 2),
            (comm, rows) -> {
              var work = new FutureTask<>(() -> sumWatched(comm, hasOne));
              new Thread(work).start();
              return List.of(work.get(2, TimeUnit.MINUTES)).iterator();
            })
        .collect();
  }

  private static String sumWatched(Communicator comm, boolean hasOne) {
    long[] own = new long[1];
    if (hasOne) {
      check(Cuda.cuCtxCreate_v2(own, 0, 0));
    }
    boolean right = true;
    boolean kept = true;
    for (int count : new int[] {4 << 20, 10, 100_000}) {
      int[] values = new int[count];
      Arrays.fill(values, comm.rank() + 1);
      try (Buffer buffer = comm.allocate(MemoryKind.DEVICE, 4L * count)) {
        buffer.write(0, values);
        comm.allReduce(buffer, DataType.INT, ReduceOp.SUM);
        buffer.read(0, values);
      }
      right &= Arrays.stream(values).allMatch(value -> value == 3);
      long[] current = new long[1];
      check(Cuda.cuCtxGetCurrent(current));
      kept &= current[0] == own[0];
    }
    if (hasOne) {
      check(Cuda.cuCtxDestroy_v2(own[0]));
    }
    return "right " + right + " kept " + kept;
  }

  private static void check(int status) {
    if (status != 0) {
      throw new IllegalStateException("CUDA error " + status);
    }
  }
}
