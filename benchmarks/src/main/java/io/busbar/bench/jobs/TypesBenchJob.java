package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;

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
import io.busbar.tools.jobs.ExecutorQuery;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Times an allreduce of 2 MiB for each type and operator. Its arguments are the ranks and the
 * rounds.
 */
public final class TypesBenchJob {
  private static final int BYTES = 2 << 20;
  private static final int CALLS = 100;
  private static final int WARM_UPS = 2;
  private static final List<ReduceOp> OPERATORS =
      List.of(
          ReduceOp.SUM,
          ReduceOp.AVERAGE,
          ReduceOp.PRODUCT,
          ReduceOp.MIN,
          ReduceOp.MAX,
          ReduceOp.XOR);

  private TypesBenchJob() {}

  public static void main(String[] args) {
    int ranks = Integer.parseInt(args[0]);
    int rounds = Integer.parseInt(args[1]);
    try (JavaSparkContext spark =
        new JavaSparkContext(new SparkConf().setAppName("Busbar's reductions"))) {
      ExecutorQuery.ask(spark, ranks, () -> 0);
      double[][] micros =
          BarrierCollectives.<Integer, double[][]>mapPartitions(
                  spark.parallelize(List.of(), ranks),
                  (comm, rows) -> Collections.singleton(measure(comm, rounds)).iterator())
              .collect()
              .get(0);
      Iterator<Samples> cases = Stream.of(micros).map(TypesBenchJob::samples).iterator();
      Map<DataType, List<Samples>> byType = new LinkedHashMap<>();
      for (DataType type : DataType.values()) {
        byType.put(type, Stream.generate(cases::next).limit(operatorsOf(type).size()).toList());
      }
      String paths = String.join(", ", ExecutorQuery.traffic(spark, ranks, "collectives").keySet());
      JobResults.send(table("allreduce of 2 MiB, " + ranks + " ranks, over " + paths, byType));
    }
  }

  private static ResultTable table(String title, Map<DataType, List<Samples>> byType) {
    double reference = Objects.requireNonNull(byType.get(DataType.DOUBLE)).get(0).median();
    List<String> headings = new ArrayList<>(List.of("type"));
    OPERATORS.forEach(operator -> headings.add(operator + ", µs"));
    headings.add("the slowest, of a sum of doubles");
    var table = new ResultTable(title, headings);
    byType.forEach(
        (type, runs) -> {
          List<Cell> row = new ArrayList<>(List.of(label(type.name())));
          runs.forEach(run -> row.add(run.toCell()));
          row.addAll(Collections.nCopies(OPERATORS.size() - runs.size(), Cell.EMPTY));
          row.add(
              number(
                  "%.2f",
                  runs.stream().mapToDouble(Samples::median).max().orElseThrow() / reference));
          table.add(row);
        });
    return table;
  }

  private static Samples samples(double[] rounds) {
    var samples = new Samples();
    Arrays.stream(rounds).skip(WARM_UPS).forEach(samples::add);
    return samples;
  }

  private static List<ReduceOp> operatorsOf(DataType type) {
    boolean isInteger = type == DataType.BYTE || type == DataType.INT || type == DataType.LONG;
    return isInteger ? OPERATORS : OPERATORS.subList(0, OPERATORS.size() - 1);
  }

  /** Returns, for each type and operator in turn, the microseconds of a call in each round. */
  private static double[][] measure(Communicator comm, int rounds) {
    var micros =
        new double[Stream.of(DataType.values()).mapToInt(type -> operatorsOf(type).size()).sum()]
            [WARM_UPS + rounds];
    // As any floating-point type, these bytes are an ordinary number.
    var input = new byte[BYTES];
    Arrays.fill(input, (byte) 0x3c);
    try (Buffer buffer = comm.allocate(MemoryKind.HOST, BYTES)) {
      for (int round = 0; round < WARM_UPS + rounds; round++) {
        int index = 0;
        for (DataType type : DataType.values()) {
          for (ReduceOp operator : operatorsOf(type)) {
            long nanos = 0;
            for (int call = 0; call < CALLS; call++) {
              buffer.write(0, input);
              comm.barrier();
              long start = System.nanoTime();
              comm.allReduce(Data.of(buffer, type), operator);
              nanos += System.nanoTime() - start;
            }
            micros[index++][round] = nanos / 1e3 / CALLS;
          }
        }
      }
    }
    return micros;
  }
}
