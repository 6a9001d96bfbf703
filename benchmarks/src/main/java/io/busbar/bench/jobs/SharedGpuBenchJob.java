package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.jobs.ExecutorQuery;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Times a large allreduce among executors that share a GPU. The last rank passes device memory, a
 * host buffer or an array. Its arguments are the rounds, and PyTorch's script.
 */
public final class SharedGpuBenchJob {
  private static final int BYTES = 256 << 20;
  private static final int EXECUTORS = 5;
  private static final int CALLS = 4;
  private static final String ARRAY = "float[]";

  private SharedGpuBenchJob() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    List<List<Cell>> tableRows = new ArrayList<>();
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("Busbar GPU"));
        TorchBaseline torch = new TorchBaseline(args[1])) {
      ExecutorQuery.ask(spark, EXECUTORS, () -> 0);
      for (int ranks : new int[] {2, EXECUTORS}) {
        for (String last : List.of("DEVICE", "HOST", ARRAY)) {
          ProgressBar.report(ranks == 2 ? 0 : 0.5, ranks + " ranks, " + last);
          Samples busbar = new Samples();
          Samples floor = new Samples();
          for (int round = 0; round < Integer.parseInt(args[0]); round++) {
            busbar.add(
                BarrierCollectives.<Integer, Double>mapPartitions(
                        spark.parallelize(List.of(), ranks),
                        (comm, rows) -> List.of(millis(comm, last)).iterator())
                    .collect()
                    .get(0));
            floor.add(
                1e3 * torch.seconds("allreduce", BYTES, ranks, last.equals("DEVICE") ? 0 : 1));
          }
          tableRows.add(
              List.of(
                  number("%.0f", ranks),
                  label(last),
                  busbar.toCell(),
                  floor.toCell(),
                  ratio(floor.median() / busbar.median())));
        }
      }
      JobResults.send(
          new ResultTable(
              "Float allreduce of 256 MiB, checked, over "
                  + GpuBenchJob.pathsSince(spark, EXECUTORS, Map.of())
                  + ", beside the same sums and copies in one process",
              List.of("ranks", "the last has", "Busbar, ms", "PyTorch, ms", "vs PyTorch"),
              tableRows));
    }
  }

  private static double millis(Communicator comm, String last) {
    String kind = comm.rank() == comm.size() - 1 ? last : "DEVICE";
    float[] values = new float[BYTES / Float.BYTES];
    for (int i = 0; i < values.length; i++) {
      values[i] = comm.rank() + i % 1000;
    }
    try (Buffer buffer =
        kind.equals(ARRAY) ? null : comm.allocate(MemoryKind.valueOf(kind), BYTES)) {
      Data data = buffer == null ? Data.of(values) : Data.of(buffer, DataType.FLOAT);
      if (buffer != null) {
        buffer.write(0, values);
      }
      comm.allReduce(data, ReduceOp.SUM);
      if (buffer != null) {
        buffer.read(0, values);
      }
      int ranks = comm.size() * (comm.size() - 1) / 2;
      if (IntStream.range(0, values.length)
          .anyMatch(i -> values[i] != ranks + comm.size() * (i % 1000))) {
        throw new IllegalStateException("The sum is wrong on rank " + comm.rank() + ".");
      }
      int calls = last.equals("DEVICE") ? 25 * CALLS : CALLS;
      return GpuBenchJob.micros(comm, calls, () -> comm.allReduce(data, ReduceOp.SUM)) / 1e3;
    }
  }
}
