package io.busbar.it.jobs;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.collectives.spark.CollectiveFunction;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.tools.jobs.OnExecutors;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

final class CollectiveJobs {
  private CollectiveJobs() {}

  private static <T> List<T> onRanks(Driver driver, CollectiveFunction<Integer, T> function) {
    OnExecutors.ask(driver.context, driver.executors(), () -> 0);
    return BarrierCollectives.mapPartitions(driver.context.parallelize(List.of(7), 2), function)
        .collect();
  }

  /** One of the two ranks has no rows. */
  static List<String> everyOperation(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          long[] small = {rows.hasNext() ? rows.next() : 0, comm.rank()};
          comm.allReduce(small, ReduceOp.SUM);
          double[] large = new double[3_000_001];
          Arrays.setAll(large, i -> (double) i * (comm.rank() + 1));
          comm.allReduce(large, ReduceOp.SUM);
          byte[] word = (comm.rank() == 1 ? "hello" : "-----").getBytes(StandardCharsets.UTF_8);
          comm.broadcast(word, 1);
          comm.barrier();
          boolean right = IntStream.range(0, large.length).allMatch(i -> large[i] == 3.0 * i);
          return List.of(
                  Arrays.toString(small)
                      + " "
                      + right
                      + " "
                      + new String(word, StandardCharsets.UTF_8))
              .iterator();
        });
  }

  @SuppressWarnings("deprecation")
  static List<Integer> openTwiceInABarrierStage(Driver driver) {
    ClassTag<Integer> tag = ClassTag$.MODULE$.apply(Integer.class);
    return driver
        .context
        .parallelize(List.of(1, 2), 2)
        .rdd()
        .barrier()
        .mapPartitions(
            (scala.Function1<scala.collection.Iterator<Integer>, scala.collection.Iterator<Integer>>
                    & Serializable)
                rows -> {
                  int[] value = {rows.next()};
                  for (int i = 0; i < 2; i++) {
                    try (Communicator comm = BarrierCollectives.open()) {
                      comm.allReduce(value, ReduceOp.SUM);
                    }
                  }
                  return scala.collection.JavaConverters.asScalaIterator(
                      List.of(value[0]).iterator());
                },
            false,
            tag)
        .toJavaRDD()
        .collect();
  }

  static List<Boolean> broadcastText(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          byte[] text = "text-of-a-broadcast".repeat(100_000).getBytes(StandardCharsets.UTF_8);
          byte[] data = comm.rank() == 0 ? text.clone() : new byte[text.length];
          comm.broadcast(data, 0);
          return List.of(Arrays.equals(data, text)).iterator();
        });
  }

  static List<Float> onTheGpu(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          try (Buffer buffer = comm.allocate(MemoryKind.DEVICE, 4 << 20)) {
            float[] values = new float[1 << 20];
            Arrays.fill(values, comm.rank() + 1);
            buffer.write(0, values);
            comm.allReduce(buffer, DataType.FLOAT, ReduceOp.SUM);
            buffer.read(0, values);
            return IntStream.range(0, values.length).mapToObj(i -> values[i]).distinct().iterator();
          }
        });
  }

  /** Rank 1 misbehaves as the argument says, between allreduces. */
  static List<Double> withRankOne(Driver driver) {
    String behaviour = driver.argument;
    return onRanks(
        driver,
        (comm, rows) -> {
          double[] data =
              new double[behaviour.equals("miscounting") && comm.rank() == 1 ? 10 : 1_000_000];
          for (int step = 0; step < 6; step++) {
            if (comm.rank() == 1 && step == 3) {
              switch (behaviour) {
                case "throwing" -> throw new IllegalArgumentException("bad row");
                case "late" -> Thread.sleep(9000);
                case "stopped" -> FaultJobs.stop(ProcessHandle.current().pid(), 7);
                case "killed" -> new Thread(() -> Runtime.getRuntime().halt(1)).start();
                default -> {
                  return List.of(0.0).iterator();
                }
              }
            }
            data[0] = 1;
            comm.allReduce(data, ReduceOp.SUM);
          }
          while (behaviour.equals("killed")) {
            comm.allReduce(data, ReduceOp.MAX);
          }
          return List.of(data[0]).iterator();
        });
  }

  static Object outsideABarrierStage(Driver driver) {
    return driver
        .context
        .parallelize(List.of(1), 1)
        .map(row -> BarrierCollectives.open().rank())
        .collect();
  }
}
