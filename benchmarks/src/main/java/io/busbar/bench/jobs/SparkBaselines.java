package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.Samples;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.Aggregates;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.DoubleSupplier;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.api.java.function.VoidFunction;
import org.apache.spark.broadcast.Broadcast;

/** Times what Spark offers in place of collectives, in turns with what Busbar does. */
record SparkBaselines(JavaSparkContext spark, int ranks) {
  private static final int WARM_UPS = 2;
  private static final int MANY_PARTITIONS = 16;

  private record Case(String what, DoubleSupplier onSpark, DoubleSupplier onBusbar) {}

  ResultTable compare(int rounds) {
    List<Case> cases = new ArrayList<>();
    for (int bytes : new int[] {8 << 10, 64 << 20}) {
      cases.add(
          new Case(
              "treeAggregate and broadcast; allReduce, " + TextTable.bytes(bytes),
              () -> aggregate(bytes, ranks, false),
              () -> allReduce(bytes)));
    }
    for (int bytes : new int[] {8 << 10, 16 << 20}) {
      cases.add(
          new Case(
              "treeAggregate; its drop-in, " + MANY_PARTITIONS + " x " + TextTable.bytes(bytes),
              () -> aggregate(bytes, MANY_PARTITIONS, false),
              () -> aggregate(bytes, MANY_PARTITIONS, true)));
    }
    cases.add(
        new Case(
            "allGather of a string: the task context's; Busbar's",
            () -> inStage(1, comm -> BarrierTaskContext.get().allGather("a word")),
            () -> inStage(1000, comm -> comm.allGatherObjects("a word"))));
    cases.add(
        new Case(
            "the task context's barrier(); opening and closing a communicator",
            () -> inStage(1, comm -> BarrierTaskContext.get().barrier()),
            () -> inStage(1, comm -> BarrierCollectives.open().close())));

    var table =
        new ResultTable("", List.of("Spark's; Busbar's", "Spark, µs", "Busbar, µs", "ratio"));
    for (Case timedCase : cases) {
      ProgressBar.report((double) cases.indexOf(timedCase) / cases.size(), timedCase.what);
      Samples onSpark = new Samples();
      Samples onBusbar = new Samples();
      for (int round = -WARM_UPS; round < rounds; round++) {
        double[] micros = {timedCase.onSpark.getAsDouble(), timedCase.onBusbar.getAsDouble()};
        if (round >= 0) {
          onSpark.add(micros[0]);
          onBusbar.add(micros[1]);
        }
      }
      table.add(
          List.of(
              label(timedCase.what),
              onSpark.toCell(),
              onBusbar.toCell(),
              ratio(onSpark.median() / onBusbar.median())));
    }
    return table;
  }

  /** Times one step of a training loop that does no work. */
  private double aggregate(int bytes, int partitions, boolean dropIn) {
    double[] ones = new double[bytes / Double.BYTES];
    Arrays.fill(ones, 1);
    JavaRDD<Integer> rows = spark.parallelize(Collections.nCopies(partitions, 0), partitions);
    long start = System.nanoTime();
    Broadcast<double[]> weights = spark.broadcast(ones);
    Function2<double[], Integer, double[]> addRow = (sum, row) -> add(sum, weights.value());
    // An empty zero, as MLlib has it, so that no large value travels with the tasks.
    double[] total =
        dropIn
            ? Aggregates.treeAggregate(rows, new double[0], addRow, SparkBaselines::add)
            : rows.treeAggregate(new double[0], addRow, SparkBaselines::add);
    double micros = (System.nanoTime() - start) / 1e3;
    weights.destroy();
    if (total.length != ones.length || Arrays.stream(total).anyMatch(sum -> sum != partitions)) {
      throw new IllegalStateException("An aggregate is wrong.");
    }
    return micros;
  }

  private static double[] add(double[] sum, double[] more) {
    if (sum.length == 0) {
      return more.clone();
    }
    for (int i = 0; i < more.length; i++) {
      sum[i] += more[i];
    }
    return sum;
  }

  private double allReduce(int bytes) {
    return onRanks(
        comm ->
            TimedOperation.ALLREDUCE.micros(
                comm, bytes, false, TimedOperation.calls(bytes, comm.size(), true)));
  }

  private double inStage(int calls, VoidFunction<Communicator> call) {
    return onRanks(
        comm -> {
          comm.allGatherObjects("so that Kryo has started");
          long start = System.nanoTime();
          for (int i = 0; i < calls; i++) {
            call.call(comm);
          }
          double[] micros = {(System.nanoTime() - start) / 1e3 / calls};
          comm.allReduce(micros, ReduceOp.MAX);
          return micros[0];
        });
  }

  private double onRanks(org.apache.spark.api.java.function.Function<Communicator, Double> work) {
    return BarrierCollectives.<Integer, Double>mapPartitions(
            spark.parallelize(List.of(), ranks),
            (comm, rows) -> List.of(work.call(comm)).iterator())
        .collect()
        .get(0);
  }
}
