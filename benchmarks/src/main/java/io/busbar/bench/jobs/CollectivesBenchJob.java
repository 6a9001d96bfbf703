package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.transport.internal.TrafficCounters;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import org.jspecify.annotations.Nullable;

/**
 * Times collectives by size, in turns with Open MPI. Its arguments are the ranks, the rounds, the
 * operations, the sizes, whether to use TCP, Open MPI's prefix, and whether to time Spark's own
 * means too.
 */
public final class CollectivesBenchJob {
  private static final int WARM_UPS = 2;
  private static final int SETTLING_RUNS = 10;

  private final JavaSparkContext spark;
  private final int ranks;
  private final int rounds;
  private final long[] sizes;
  private final boolean tcp;
  private final @Nullable OpenMpi mpi;

  private CollectivesBenchJob(JavaSparkContext spark, String[] args) {
    this.spark = spark;
    ranks = Integer.parseInt(args[0]);
    rounds = Integer.parseInt(args[1]);
    sizes = Stream.of(args[3].split(",", -1)).mapToLong(Long::parseLong).toArray();
    tcp = Boolean.parseBoolean(args[4]);
    mpi = args[5].isEmpty() ? null : new OpenMpi(Path.of(args[5]), ranks, tcp);
  }

  public static void main(String[] args) throws IOException, InterruptedException {
    try (JavaSparkContext spark =
        new JavaSparkContext(new SparkConf().setAppName("Busbar collectives"))) {
      var job = new CollectivesBenchJob(spark, args);
      ExecutorQuery.ask(spark, job.ranks, () -> 0);
      for (String operation : args[2].split(",", -1)) {
        job.compare(TimedOperation.valueOf(operation.toUpperCase(Locale.ROOT)));
      }
      if (Boolean.parseBoolean(args[6])) {
        JobResults.send(new SparkBaselines(spark, job.ranks).compare(job.rounds));
      }
    }
  }

  private void compare(TimedOperation operation) throws IOException, InterruptedException {
    Samples[][] samples = new Samples[3][sizes.length];
    Arrays.stream(samples).forEach(row -> Arrays.setAll(row, i -> new Samples()));
    Map<String, Long> before = ExecutorQuery.traffic(spark, ranks, "collectives");
    long extraBytes = 0;
    for (int round = -WARM_UPS; round < rounds; round++) {
      ProgressBar.report(
          (double) (round + WARM_UPS) / (rounds + WARM_UPS), operation + " on " + ranks + " ranks");
      double[][] micros = busbar(spark, ranks, operation, sizes, tcp);
      extraBytes = Math.max(extraBytes, (long) micros[2][0]);
      if (round >= 0) {
        micros[2] = mpi == null ? new double[sizes.length] : mpi.micros(operation, sizes);
        for (int i = 0; i < sizes.length * samples.length; i++) {
          samples[i % 3][i / 3].add(micros[i % 3][i / 3]);
        }
      }
    }
    Set<String> paths =
        ExecutorQuery.growth(before, ExecutorQuery.traffic(spark, ranks, "collectives")).keySet();
    if (tcp && !Set.of(TrafficCounters.POLLED, TrafficCounters.NETTY).containsAll(paths)) {
      throw new IOException(
          "The transport should have been TCP, but the paths were " + paths + ".");
    }

    var table =
        new ResultTable(
            operation + ", " + ranks + " ranks, over " + String.join(", ", paths),
            List.of(
                "size",
                "buffer, µs",
                "bus GB/s",
                "double[], µs",
                "Open MPI, µs",
                "buffer vs MPI",
                "double[] vs MPI"));
    for (int i = 0; i < sizes.length; i++) {
      double mpiMicros = samples[2][i].median();
      table.add(
          List.of(
              label(TextTable.bytes(sizes[i])),
              samples[0][i].toCell(),
              number("%.2f", sizes[i] * operation.busFactor(ranks) / samples[0][i].median() / 1e3),
              samples[1][i].toCell(),
              mpi == null ? label("not run") : samples[2][i].toCell(),
              mpi == null ? Cell.EMPTY : ratio(mpiMicros / samples[0][i].median()),
              mpi == null ? Cell.EMPTY : ratio(mpiMicros / samples[1][i].median())));
    }
    JobResults.send(table);
    JobResults.sendNote(
        "Every result of "
            + operation
            + " was checked. Rank 0 held "
            + TextTable.bytes(extraBytes)
            + " beyond its data.");
  }

  /**
   * Returns three rows: the microseconds by size on buffers, the same on arrays, and the bytes that
   * rank 0 holds beyond its data.
   */
  private static double[][] busbar(
      JavaSparkContext spark, int ranks, TimedOperation operation, long[] sizes, boolean tcp) {
    return BarrierCollectives.<Integer, double[][]>mapPartitions(
            spark.parallelize(List.of(), ranks),
            (comm, rows) -> {
              double[][] micros = new double[3][sizes.length];
              // Starting a task keeps the JIT compilers, and so a core, busy for a while. These
              // runs
              // let that pass.
              for (int i = 0; i < SETTLING_RUNS; i++) {
                operation.micros(comm, 8, i % 2 == 0, TimedOperation.calls(8, ranks, tcp));
              }
              for (int i = 0; i < 2 * sizes.length; i++) {
                long bytes = sizes[i / 2];
                micros[i % 2][i / 2] =
                    operation.micros(
                        comm, bytes, i % 2 == 0, TimedOperation.calls(bytes, ranks, tcp));
              }
              micros[2][0] = (double) BusbarExecutorPlugin.runtime().collectivesPool().usedBytes();
              return Collections.singleton(micros).iterator();
            })
        .collect()
        .get(0);
  }
}
