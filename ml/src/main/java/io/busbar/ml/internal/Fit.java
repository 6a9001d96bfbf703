package io.busbar.ml.internal;

import io.busbar.collectives.spark.internal.stage.CallSites;
import io.busbar.ml.internal.data.BlockReader;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.LabelKind;
import io.busbar.ml.internal.device.DevicePreloader;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.SolverRunner;
import io.busbar.ml.internal.rank.CachedInput;
import io.busbar.ml.internal.rank.RankProgram;
import io.busbar.ml.internal.rank.Trainer;
import io.busbar.ml.internal.stage.FitTracker;
import io.busbar.ml.internal.stage.FittingThreads;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Settings;
import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.lang3.exception.ExceptionUtils;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.api.java.function.Function2;
import org.apache.spark.ml.feature.InstanceBlock;
import org.apache.spark.ml.param.Params;
import org.apache.spark.ml.util.DatasetUtils;
import org.apache.spark.ml.util.MetadataUtils;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageLevel;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * One call of an estimator's {@code fit}. It reads the input once into cached blocks, runs solvers
 * or rank programs on them, and falls back to MLlib where Busbar cannot train. A typical estimator
 * does this:
 *
 * <pre>{@code
 * return Fit.orMllib(
 *     this,
 *     new Fit.Input(dataset, getLabelCol(), getFeaturesCol(), LabelKind.BINARY),
 *     fit -> modelOf(fit.run(solver)),
 *     () -> super.train(dataset));
 * }</pre>
 */
public final class Fit {
  private static final Pattern LIBRARY =
      Pattern.compile("(io\\.)?busbar\\.ml\\.|(org\\.apache\\.spark|scala|java|jdk|py4j)\\.");
  private static final Logger LOG = LoggerFactory.getLogger(Fit.class);

  /** Just under 1 MiB, so that a block's values fill one of the garbage collector's regions. */
  private static final long BLOCK_BYTES = (1 << 20) - 64;

  private static final long MAX_BLOCK_BYTES = 1 << 30;

  private static final Pattern CALLS_SPARK =
      Pattern.compile("io\\.busbar\\.(ml|collectives|plugin)\\.");

  private final String name;
  private final int maxRanks;
  private final CachedInput input;

  /**
   * The columns to read.
   *
   * @param label the label's column, or an empty string if there is none
   * @param forSolver whether a {@link Solver} will read the rows, so that GPUs should preload them.
   *     Trees bin their rows first.
   */
  public record Input(
      Dataset<?> dataset, String label, String features, LabelKind labelKind, boolean forSolver) {
    public Input(Dataset<?> dataset, String label, String features, LabelKind labelKind) {
      this(dataset, label, features, labelKind, true);
    }
  }

  /**
   * Packs one partition's rows into blocks. {@code rdd} is set to the id of the resulting RDD
   * before any task is serialized.
   */
  private static final class BlockPacker
      implements Function2<Integer, Iterator<InternalRow>, Iterator<InstanceBlock>> {
    private static final long serialVersionUID = 1;

    private final LabelKind labelKind;
    private final long blockBytes;
    private final boolean preloads;
    private int rdd;

    BlockPacker(Input input, long blockBytes) {
      this.blockBytes = blockBytes;
      labelKind = input.labelKind;
      preloads = input.forSolver;
    }

    @Override
    public Iterator<InstanceBlock> call(Integer partition, Iterator<InternalRow> rows) {
      var blocks = new BlockReader(rows, labelKind, blockBytes);
      return preloads ? DevicePreloader.of(blocks, new RDDBlockId(rdd, partition)) : blocks;
    }
  }

  private Fit(String name, int maxRanks, CachedInput input) {
    this.maxRanks = maxRanks;
    this.name = name;
    this.input = input;
  }

  /** Caches the input, and then acts as {@link #orMllib(Params, Dataset, Supplier, Supplier)}. */
  public static <M> M orMllib(
      Params estimator, Input input, Function<Fit, M> busbar, Supplier<M> mllib) {
    return orMllib(
        estimator,
        input.dataset,
        () -> {
          try (GpuInputCache.Lease lease = read(estimator, input)) {
            return busbar.apply(
                new Fit(estimator.uid(), maxRanks(input.dataset), lease.cache(input.labelKind)));
          }
        },
        mllib);
  }

  /**
   * Returns Busbar's model. It returns MLlib's instead if Busbar's estimators are disabled, if
   * Busbar's fit throws {@link FallbackToMllib}, or if Spark's internals differ from what Busbar
   * expects.
   */
  public static <M> M orMllib(
      Params estimator, Dataset<?> dataset, Supplier<M> busbar, Supplier<M> mllib) {
    try (FitTracker tracker =
        FitTracker.start(dataset.sparkSession().sparkContext(), estimator.uid())) {
      return tracker.finish(train(estimator, dataset, busbar, mllib, tracker));
    }
  }

  private static <M> M train(
      Params estimator,
      Dataset<?> dataset,
      Supplier<M> busbar,
      Supplier<M> mllib,
      FitTracker tracker) {
    SparkSession session = dataset.sparkSession();
    if (!Settings.isEnabledForJob(
        MlSettings.ENABLED, session.sparkContext(), key -> session.conf().get(key, null))) {
      tracker.leaveToMllib("Busbar's estimators are switched off");
      return mllib.get();
    }
    FittingThreads.mark(session.sparkContext(), estimator.uid());
    try {
      return CallSites.named(
          dataset.sparkSession().sparkContext(),
          estimator.getClass().getSimpleName() + ".fit",
          LIBRARY,
          busbar);
    } catch (Exception | LinkageError e) {
      Optional<Throwable> reason =
          ExceptionUtils.getThrowableList(e).stream()
              .filter(cause -> cause instanceof FallbackToMllib || isSparkIncompatibility(cause))
              .findFirst();
      if (reason.isEmpty()) {
        throw e;
      }
      String why =
          reason.get() instanceof FallbackToMllib
              ? reason.get().getMessage()
              : "this build of Spark differs (" + reason.get() + ")";
      BusbarDriverPlugin.fallbacksOf(dataset.sparkSession().sparkContext())
          .warn(LOG, estimator.uid() + " is left to MLlib: " + why + ".");
      tracker.leaveToMllib(String.valueOf(why));
    }
    return mllib.get();
  }

  /**
   * Returns whether Busbar's own code failed to link against Spark. A class missing from a user's
   * function, or a missing native library, does not count.
   */
  static boolean isSparkIncompatibility(Throwable error) {
    return error instanceof LinkageError
        && !(error instanceof UnsatisfiedLinkError)
        && error.getStackTrace().length > 0
        && CALLS_SPARK.matcher(error.getStackTrace()[0].getClassName()).lookingAt();
  }

  public static int maxRanks(Dataset<?> dataset) {
    SparkSession session = dataset.sparkSession();
    return MlSettings.MAX_RANKS
        .forJob(session.sparkContext(), key -> session.conf().get(key, null))
        .orElse(Integer.MAX_VALUE);
  }

  public static void unpersist(JavaRDD<?> rdd) {
    if (!rdd.context().isStopped()) {
      rdd.unpersist(false);
    }
  }

  public JavaSparkContext spark() {
    return JavaSparkContext.fromSparkContext(input.blocks().context());
  }

  public InputSummary inputSummary() {
    return input.inputSummary();
  }

  /**
   * Returns the number of classes: from the label's metadata if that has it, and otherwise from the
   * data.
   */
  public int classes(Dataset<?> dataset, String label) {
    Option<Object> stated = MetadataUtils.getNumClasses(dataset.schema().apply(label));
    int seen = inputSummary().classWeights().length;
    FallbackToMllib.unless(
        stated.isEmpty() || (Integer) stated.get() >= seen,
        "a label exceeds the classes in its metadata");
    return stated.isEmpty() ? seen : (Integer) stated.get();
  }

  public <R extends Serializable> R run(Solver<R> solver) {
    return SolverRunner.run(name, maxRanks, input, solver);
  }

  /** Runs a program whose inputs are this fit's, and then those of {@code others}. */
  public <R extends Serializable> R run(RankProgram<R> program, Fit... others) {
    return Trainer.run(
        name,
        maxRanks,
        Stream.concat(Stream.of(this), Stream.of(others)).map(fit -> fit.input).toList(),
        program);
  }

  private static GpuInputCache.Lease read(Params estimator, Input input) {
    Object megabytes = valueOf(estimator, "maxBlockSizeInMB", 0.0);
    long blockBytes =
        (Double) megabytes == 0
            ? BLOCK_BYTES
            : (long) Math.min(MAX_BLOCK_BYTES, (Double) megabytes * (1 << 20));
    var level =
        StorageLevel.fromString(
            (String) valueOf(estimator, "intermediateStorageLevel", "MEMORY_AND_DISK"));
    String weight = (String) valueOf(estimator, "weightCol", "");
    var packer = new BlockPacker(input, blockBytes);
    JavaRDD<InstanceBlock> blocks =
        input
            .dataset
            .select(
                numbers(input.label, 0), numbers(weight, 1), vectors(input.dataset, input.features))
            .queryExecution()
            .toRdd()
            .toJavaRDD()
            .mapPartitionsWithIndex(packer, false)
            .setName(estimator.uid() + ": Busbar's blocks");
    packer.rdd = blocks.id();
    // Ranks cannot recompute a block, so Spark must spill blocks to disk and never drop them.
    StorageLevel kept = level.useDisk() ? level : StorageLevel.MEMORY_AND_DISK();
    return GpuInputCache.lease(input, List.of(weight, blockBytes), blocks, kept);
  }

  /**
   * Returns the features as a vector column. MLlib converts arrays only in a top-level column, but
   * accepts vectors under any name that SQL resolves.
   */
  private static Column vectors(Dataset<?> dataset, String column) {
    return dataset.select(column).schema().fields()[0].dataType() instanceof ArrayType
        ? DatasetUtils.columnToVector(dataset, column)
        : functions.col(column);
  }

  private static Column numbers(String column, double otherwise) {
    return column.isEmpty()
        ? functions.lit(otherwise)
        : functions.col(column).cast(DataTypes.DoubleType);
  }

  private static Object valueOf(Params estimator, String param, Object otherwise) {
    return estimator.hasParam(param) && estimator.isDefined(estimator.getParam(param))
        ? estimator.getOrDefault(estimator.getParam(param))
        : otherwise;
  }
}
