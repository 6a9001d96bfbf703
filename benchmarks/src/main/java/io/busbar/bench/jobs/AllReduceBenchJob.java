package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.Samples;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.jobs.ExecutorQuery;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Times a float sum between two executors by size and memory kind, and checks it against the CPU.
 */
public final class AllReduceBenchJob {
  private static final int EXECUTORS = 2;
  private static final int[] BYTES = {16, 8 << 10, 1 << 20, 32 << 20, 256 << 20};
  private static final int BATCHES = 9;

  private AllReduceBenchJob() {}

  public static void main(String[] args) {
    try (JavaSparkContext spark =
        new JavaSparkContext(new SparkConf().setAppName("Busbar allreduce"))) {
      boolean gpu =
          !ExecutorQuery.ask(
                  spark,
                  EXECUTORS,
                  () -> BusbarExecutorPlugin.runtime().gpus().first().gpu() != null)
              .containsValue(false);
      var table = new ResultTable("", List.of("memory", "size", "µs a call", "GB/s", "path"));
      List<MemoryKind> kinds =
          gpu ? List.of(MemoryKind.HOST, MemoryKind.DEVICE) : List.of(MemoryKind.HOST);
      int step = 0;
      for (MemoryKind kind : kinds) {
        for (int bytes : BYTES) {
          ProgressBar.report(
              (double) step++ / kinds.size() / BYTES.length,
              TextTable.bytes(bytes) + " of " + kind);
          Map<String, Long> before = ExecutorQuery.traffic(spark, EXECUTORS, "collectives");
          Samples micros = new Samples();
          BarrierCollectives.<Integer, Double>mapPartitions(
                  spark.parallelize(List.of(0, 1), EXECUTORS),
                  (comm, rows) -> measure(comm, kind, bytes).iterator())
              .collect()
              .forEach(micros::add);
          Set<String> paths =
              ExecutorQuery.growth(before, ExecutorQuery.traffic(spark, EXECUTORS, "collectives"))
                  .keySet();
          table.add(
              List.of(
                  label(kind.name().toLowerCase(Locale.ROOT)),
                  label(TextTable.bytes(bytes)),
                  micros.toCell(),
                  number("%.2f", bytes / micros.median() / 1e3),
                  label(String.join(", ", paths))));
        }
      }
      JobResults.send(table);
      JobResults.sendNote("Every sum equals the CPU's.");
    }
  }

  /** Returns the mean microseconds of a call in each batch, on rank 0. */
  private static List<Double> measure(Communicator comm, MemoryKind kind, int bytes) {
    try (Buffer buffer = comm.allocate(kind, bytes)) {
      check(comm, buffer);
      int calls =
          kind == MemoryKind.DEVICE ? 20 : Math.max(1, Math.min(10_000, (256 << 20) / bytes));
      List<Double> micros = new ArrayList<>();
      for (int batch = -3; batch < BATCHES; batch++) {
        comm.barrier();
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
          comm.allReduce(buffer, DataType.FLOAT, ReduceOp.SUM);
        }
        if (batch >= 0 && comm.rank() == 0) {
          micros.add((System.nanoTime() - start) / 1e3 / calls);
        }
      }
      check(comm, buffer);
      return micros;
    }
  }

  private static void check(Communicator comm, Buffer buffer) {
    float[] values = new float[(int) (buffer.length() / Float.BYTES)];
    for (int i = 0; i < values.length; i++) {
      values[i] = input(comm.rank(), i);
    }
    buffer.write(0, values);
    comm.allReduce(buffer, DataType.FLOAT, ReduceOp.SUM);
    buffer.read(0, values);
    for (int i = 0; i < values.length; i++) {
      if (values[i] != input(0, i) + input(1, i)) {
        throw new IllegalStateException(
            "Element " + i + " is " + values[i] + " on rank " + comm.rank() + ".");
      }
    }
  }

  private static float input(int rank, int index) {
    return (index * 0x9E3779B1 + rank * 0x85EBCA6B) / 1e9f;
  }
}
