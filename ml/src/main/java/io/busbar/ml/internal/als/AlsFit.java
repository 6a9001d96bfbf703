package io.busbar.ml.internal.als;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.collectives.spark.internal.stage.RankOutput;
import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.stage.FitAttemptInfo;
import io.busbar.ml.internal.stage.FitStage;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.recommendation.ALS;
import org.apache.spark.ml.recommendation.ALSModel;
import org.apache.spark.ml.util.DatasetUtils$;
import org.apache.spark.rdd.PartitionPruningRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;
import scala.runtime.AbstractFunction1;

/**
 * The driver's side of ALS. One shuffle brings the ratings to the ranks, and another takes the
 * factors away. So the model has a lineage, and Spark can recompute factors that it loses.
 */
public final class AlsFit implements FitStage.Launcher {
  private static final int CHUNK_RATINGS = 64 << 10;

  /** With more factors, the matrix of the normal equations would be too large for an array. */
  private static final int MAX_FACTORS = 1 << 15;

  private static final StructType FACTORS =
      new StructType()
          .add("id", DataTypes.IntegerType, false)
          .add("features", DataTypes.createArrayType(DataTypes.FloatType, false));

  private final AlsConfig config;
  private final JavaRDD<int[]> ratings;
  private final long count;
  private @Nullable AlsStage stage;
  private @Nullable JavaRDD<Object> output;

  private AlsFit(AlsConfig config, JavaRDD<int[]> ratings) {
    this.config = config;
    this.ratings = ratings;
    count = ratings.map(chunk -> (long) chunk.length / RatingsRouter.FIELDS).fold(0L, Long::sum);
  }

  /** Returns the model, to which the caller must still copy the estimator's parameters. */
  public static ALSModel run(ALS estimator, Dataset<?> dataset) {
    FallbackToMllib.unless(estimator.getRank() <= MAX_FACTORS, "its rank is over " + MAX_FACTORS);
    var spark = JavaSparkContext.fromSparkContext(dataset.sparkSession().sparkContext());
    JavaRDD<int[]> ratings = read(estimator, dataset);
    try {
      FitStage.requirePlugin(spark);
      var fit = new AlsFit(configOf(estimator), ratings);
      FallbackToMllib.unless(fit.count > 0, "there are no ratings");
      new FitStage(estimator.uid(), spark, Fit.maxRanks(dataset), fit).run();
      requireNonNull(fit.stage).detachFromAttempt();
      int users = fit.config.userBlocks();
      return new ALSModel(
          estimator.uid(),
          estimator.getRank(),
          fit.factors("userFactors", 0, users, estimator, dataset),
          fit.factors("itemFactors", users, users + fit.config.itemBlocks(), estimator, dataset));
    } catch (FitStage.StageUnavailable e) {
      throw new FallbackToMllib(String.valueOf(e.getMessage()));
    } finally {
      Fit.unpersist(ratings);
    }
  }

  @Override
  public int maxUsefulRanks() {
    int blocks = Math.max(config.userBlocks(), config.itemBlocks());
    return (int) Math.min(count, Math.max(blocks, ratings.getNumPartitions()));
  }

  @Override
  public JavaFutureAction<List<byte[]>> start(int ranks, FitAttemptInfo attempt) {
    if (output != null) {
      output.rdd().cleanShuffleDependencies(false); // Drops the shuffles of an earlier attempt.
    }
    JavaRDD<int[]> routed =
        ratings
            .mapPartitionsToPair(chunks -> new RatingsRouter(chunks, ranks))
            .partitionBy(new HashPartitioner(ranks))
            .values();
    // Run the map side now, so that its time does not count as a wait for slots.
    partitions(routed, 0, 1).foreachPartition(unread -> {});
    stage = new AlsStage(config, count, attempt);
    int last = AlsStage.outcomePartition(config);
    output =
        JavaPairRDD.fromJavaRDD(
                RankOutput.inTheRanksStage(BarrierCollectives.mapPartitions(routed, stage)))
            .partitionBy(new HashPartitioner(last + 1))
            .values();
    return partitions(output, last, last + 1).map(outcome -> (byte[]) outcome).collectAsync();
  }

  @Override
  public void recover() {
    // Spark recomputes the ratings as the next shuffle needs them.
  }

  private Dataset<Row> factors(String name, int from, int to, ALS estimator, Dataset<?> dataset) {
    var level = StorageLevel.fromString(estimator.getFinalStorageLevel());
    JavaRDD<Object> chunks =
        partitions(requireNonNull(output), from, to).setName(name).persist(level);
    if (level.isValid()) {
      chunks.count();
    }
    int numFactors = config.numFactors();
    return dataset
        .sparkSession()
        .createDataFrame(chunks.flatMap(chunk -> rowsOf((int[]) chunk, numFactors)), FACTORS);
  }

  private static Iterator<Row> rowsOf(int[] chunk, int numFactors) {
    return IntStream.iterate(0, at -> at < chunk.length, at -> at + 1 + numFactors)
        .mapToObj(
            at -> {
              float[] factor = new float[numFactors];
              for (int j = 0; j < numFactors; j++) {
                factor[j] = Float.intBitsToFloat(chunk[at + 1 + j]);
              }
              return RowFactory.create(chunk[at], factor);
            })
        .iterator();
  }

  private static <T> JavaRDD<T> partitions(JavaRDD<T> rdd, int from, int to) {
    return PartitionPruningRDD.create(rdd.rdd(), new Between(from, to)).toJavaRDD();
  }

  /**
   * Selects a range of partitions. It is a class, since a Java lambda for a Scala function cannot
   * be serialized.
   */
  private static final class Between extends AbstractFunction1<Object, Object>
      implements Serializable {
    private static final long serialVersionUID = 1;

    private final int from;
    private final int to;

    Between(int from, int to) {
      this.from = from;
      this.to = to;
    }

    @Override
    public Object apply(Object index) {
      return (Integer) index >= from && (Integer) index < to;
    }
  }

  private static AlsConfig configOf(ALS estimator) {
    return new AlsConfig(
        estimator.getRank(),
        estimator.getMaxIter(),
        estimator.getRegParam(),
        estimator.getImplicitPrefs(),
        estimator.getAlpha(),
        estimator.getNonnegative(),
        estimator.getNumUserBlocks(),
        estimator.getNumItemBlocks(),
        estimator.getSeed());
  }

  /**
   * Reads and persists the ratings. It validates them with MLlib's own expressions, so the errors
   * are MLlib's too.
   */
  private static JavaRDD<int[]> read(ALS estimator, Dataset<?> dataset) {
    Column rating =
        estimator.getRatingCol().isEmpty()
            ? functions.lit(1f)
            : DatasetUtils$.MODULE$
                .checkNonNanValues(estimator.getRatingCol(), "Ratings")
                .cast(DataTypes.FloatType);
    return dataset
        .select(
            estimator.checkIntegers(dataset, estimator.getUserCol()),
            estimator.checkIntegers(dataset, estimator.getItemCol()),
            rating)
        .queryExecution()
        .toRdd()
        .toJavaRDD()
        .mapPartitions(AlsFit::packed)
        .setName(estimator.uid() + ": Busbar's ratings")
        .persist(StorageLevel.fromString(estimator.getIntermediateStorageLevel()));
  }

  private static Iterator<int[]> packed(Iterator<InternalRow> rows) {
    int[] chunk = new int[CHUNK_RATINGS * RatingsRouter.FIELDS];
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return rows.hasNext();
      }

      @Override
      public int[] next() {
        int at = 0;
        while (at < chunk.length && rows.hasNext()) {
          InternalRow row = rows.next();
          chunk[at++] = row.getInt(0);
          chunk[at++] = row.getInt(1);
          chunk[at++] = Float.floatToRawIntBits(row.getFloat(2));
        }
        return Arrays.copyOf(chunk, at);
      }
    };
  }
}
