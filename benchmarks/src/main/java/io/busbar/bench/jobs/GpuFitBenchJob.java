package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.data.LabelKind;
import io.busbar.ml.internal.loop.Pass;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.ClusterPass;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.pass.LossPass;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.jobs.MlData;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.Estimator;
import org.apache.spark.ml.feature.PCA;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.functions;

/**
 * Times steps and whole fits on the GPU, in turns with PyTorch's bare arithmetic for them. Its
 * arguments are the slots, the rounds, the rows, and PyTorch's script.
 */
public final class GpuFitBenchJob {
  private static final int WIDTH = MlData.PIXELS;
  private static final int CLASSES = 10;
  private static final int CLUSTERS = 256;

  private record Workload(
      String name, Callable<Double> busbar, Callable<Double> floor, Samples[] times) {
    Workload(String name, Callable<Double> busbar, Callable<Double> floor) {
      this(name, busbar, floor, new Samples[] {new Samples(), new Samples()});
    }
  }

  /**
   * A solver that only times passes. Its result is the seconds of one, from the broadcast of the
   * point to the sum on rank 0.
   */
  private record PassTimer(Pass pass, int pointLength) implements Solver<Double> {
    private static final int PASSES = 20;

    @Override
    public Double run(TrainingData rows) {
      double[] point = new SplittableRandom(1).doubles(pointLength, -0.1, 0.1).toArray();
      long start = 0;
      for (int i = -PASSES; i < PASSES; i++) {
        start = i == 0 ? System.nanoTime() : start;
        rows.sum(pass, point);
      }
      return (System.nanoTime() - start) / 1e9 / PASSES;
    }

    @Override
    public long stateBytes() {
      return (long) Double.BYTES * pointLength;
    }
  }

  private final Dataset<Row> data;

  private GpuFitBenchJob(Dataset<Row> data) {
    this.data = data;
  }

  public static void main(String[] args) throws Exception {
    int rounds = Integer.parseInt(args[1]);
    int rows = Integer.parseInt(args[2]);
    SparkSession spark = SparkSession.builder().appName("Busbar ML").getOrCreate();
    try (var context = JavaSparkContext.fromSparkContext(spark.sparkContext());
        TorchBaseline torch = new TorchBaseline(args[3])) {
      Dataset<Row> data = MlData.dense(spark, rows, WIDTH, 4 * Integer.parseInt(args[0])).cache();
      data.count();
      List<Workload> all = new GpuFitBenchJob(data).workloads(torch, rows);
      for (int round = -1; round < rounds; round++) {
        for (Workload workload : all) {
          double busbar = workload.busbar.call();
          ProgressBar.report(
              (round + 1.0) / (rounds + 1), workload.name + " took " + (float) busbar + " s");
          if (round >= 0) {
            workload.times[0].add(1e3 * busbar);
            workload.times[1].add(1e3 * workload.floor.call());
          }
        }
      }
      var table = new ResultTable("", List.of("work", "Busbar, ms", "PyTorch, ms", "vs PyTorch"));
      for (Workload workload : all) {
        Cell speedup = ratio(workload.times[1].median() / workload.times[0].median());
        table.add(
            List.of(
                label(workload.name),
                workload.times[0].toCell(),
                workload.times[1].toCell(),
                speedup));
      }
      JobResults.send(table);
      ExecutorQuery.ask(context, 1, GpuFitBenchJob::gpuUse).values().forEach(JobResults::sendNote);
    }
  }

  private List<Workload> workloads(TorchBaseline torch, int rows) {
    var softmax = new LossPass(Loss.SOFTMAX, 0, CLASSES, WIDTH);
    Callable<Double> upload = () -> torch.seconds("upload", rows, WIDTH);
    Callable<Double> gram = () -> upload.call() + torch.seconds("gram", rows, WIDTH);
    Callable<Double> lloyd = () -> torch.seconds("kmeans", rows, WIDTH, CLUSTERS);
    return List.of(
        new Workload(
            "a pass of multinomial regression, 10 classes",
            () -> pass(softmax, softmax.lossAt()),
            () -> torch.seconds("multinomial", rows, WIDTH, CLASSES)),
        new Workload(
            "a pass of k-means, k = 256",
            () -> pass(new ClusterPass(CLUSTERS, WIDTH, false, false), CLUSTERS * WIDTH),
            lloyd),
        new Workload(
            "a multinomial fit of 1 step",
            () -> fit("classification.LogisticRegression", "labelCol=\"class\" maxIter=1"),
            upload),
        new Workload(
            "a k-means fit of 2 steps, k = 256",
            () -> fit("clustering.KMeans", "k=256 maxIter=2 tol=0 seed=1"),
            () -> upload.call() + 2 * lloyd.call()),
        new Workload("PCA", () -> fit("feature.PCA", "k=50 inputCol=\"features\""), gram),
        new Workload(
            "linear regression, with its summary",
            () -> fit("regression.LinearRegression", "labelCol=\"class\" regParam=0.01"),
            gram));
  }

  private double pass(Pass pass, int pointLength) {
    return Fit.orMllib(
        new PCA(),
        new Fit.Input(data, "class", "features", LabelKind.CLASS),
        fit -> fit.run(new PassTimer(pass, pointLength)),
        () -> Double.NaN);
  }

  private double fit(String className, String parameters) throws ReflectiveOperationException {
    Estimator<?> estimator = MlWorkload.create(MlWorkload.BUSBAR + className, parameters);
    // A new column keeps the fit from reusing the rows that the last one left on the GPU.
    Dataset<Row> distinct = data.withColumn("fit", functions.lit(estimator.uid()));
    long start = System.nanoTime();
    estimator.fit(distinct);
    return (System.nanoTime() - start) / 1e9;
  }

  private static String gpuUse() {
    var driver = BusbarExecutorPlugin.runtime().gpus().first().require().driver();
    return driver.name()
        + ", products by cuBLAS: "
        + Objects.requireNonNull(driver.algebra()).denseProducts()
        + ", fallbacks: "
        + BusbarExecutorPlugin.runtime().fallbacks().counts();
  }
}
