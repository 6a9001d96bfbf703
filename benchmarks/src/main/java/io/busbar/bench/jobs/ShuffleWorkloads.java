package io.busbar.bench.jobs;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.StructType;
import scala.Tuple2;

/** The shuffle benchmark's synthetic jobs. Each returns a sum of its rows' hashes. */
final class ShuffleWorkloads {
  private static final int MAPS = 16;
  private static final int SORT_RECORDS = 2_000_000;

  private final SparkSession spark;
  private final JavaSparkContext context;

  ShuffleWorkloads(SparkSession spark) {
    this.spark = spark;
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
  }

  long run(String job) {
    return job.equals("sort")
        ? hashOfSorted(sortInput(context, SORT_RECORDS).sortByKey(new ByKey(), true, MAPS))
        : hashOf(query(job).queryExecution().toRdd());
  }

  /**
   * Runs the job's plan with its exchanges taken out, and then one empty task for each reducer if
   * the job fixes their number. The result is wrong, but the time is a lower bound for any shuffle.
   */
  long runFloor(String job) {
    if (job.equals("sort")) {
      sortInput(context, SORT_RECORDS)
          .count(); // The range partitioner's sample is a pass over the input.
      return hashOfSorted(
          sortInput(context, SORT_RECORDS)
              .mapPartitionsToPair(
                  records -> {
                    List<Tuple2<byte[], byte[]>> all = new ArrayList<>();
                    records.forEachRemaining(all::add);
                    all.sort(Comparator.comparing(Tuple2::_1, new ByKey()));
                    return all.iterator();
                  }));
    }
    spark.conf().set("spark.sql.adaptive.enabled", false);
    try {
      SparkPlan plan = query(job).queryExecution().executedPlan();
      long hash = hashOf(withoutExchanges(plan).execute());
      if (plan instanceof ShuffleExchangeExec exchange) {
        context.parallelize(List.of(), exchange.numPartitions()).count();
      }
      return hash;
    } finally {
      spark.conf().unset("spark.sql.adaptive.enabled");
    }
  }

  private Dataset<Row> query(String job) {
    return switch (job) {
      case "repartition" -> repartition(4_000_000, MAPS, 200);
      case "repartition-x10" -> repartition(40_000_000, MAPS, 200);
      case "small-blocks" -> repartition(400_000, 200, 200);
      case "small-blocks-x10" -> repartition(400_000, 632, 632);
      case "wide" -> repartition(400_000, 400, 1000);
      case "join" ->
          rows(2_000_000, MAPS)
              .hint("merge")
              .join(
                  rows(2_000_000, MAPS)
                      .selectExpr("key", "id * 3 AS other", "upper(text) AS label"),
                  "key");
      case "aggregate" ->
          rows(4_000_000, MAPS)
              .groupBy(functions.expr("id % 2000000 AS g"))
              .agg(functions.expr("sum(amount)"), functions.expr("max(key)"));
      default -> throw new IllegalArgumentException("There is no job " + job);
    };
  }

  private Dataset<Row> repartition(long count, int maps, int reducers) {
    return rows(count, maps).repartition(reducers, functions.col("key"));
  }

  private Dataset<Row> rows(long count, int maps) {
    return rowsOf(spark.range(0, count, 1, maps));
  }

  static Dataset<Row> rowsOf(Dataset<?> ids) {
    return ids.selectExpr(
        "id",
        "xxhash64(id) AS key",
        "id % 1000 AS amount",
        "concat('customer-', id, '@example.com') AS text");
  }

  /** Returns records like those of the job "sort", in the columns key and value. */
  Dataset<Row> sortRecords(long records) {
    return spark.createDataFrame(
        sortInput(context, records).map(record -> RowFactory.create(record._1(), record._2())),
        StructType.fromDDL("key binary, value binary"));
  }

  /** 10-byte random keys and 90-byte values, half random, as in the sort benchmark. */
  private static JavaPairRDD<byte[], byte[]> sortInput(JavaSparkContext context, long records) {
    return context
        .parallelize(IntStream.range(0, MAPS).boxed().toList(), MAPS)
        .flatMapToPair(
            part -> {
              SplittableRandom random = new SplittableRandom(part);
              byte[] half = new byte[45];
              return new Iterator<Tuple2<byte[], byte[]>>() {
                private long left = (records + part) / MAPS;

                @Override
                public boolean hasNext() {
                  return left > 0;
                }

                @Override
                public Tuple2<byte[], byte[]> next() {
                  left--;
                  byte[] key = new byte[10];
                  random.nextBytes(key);
                  random.nextBytes(half);
                  return new Tuple2<>(key, Arrays.copyOf(half, 90));
                }
              };
            });
  }

  private static SparkPlan withoutExchanges(SparkPlan plan) {
    return plan instanceof ShuffleExchangeExec exchange
        ? withoutExchanges(exchange.child())
        : plan.mapChildren(ShuffleWorkloads::withoutExchanges);
  }

  private static long hashOf(RDD<InternalRow> rows) {
    return rows.toJavaRDD()
        .mapPartitions(
            partition -> {
              long hash = 0;
              while (partition.hasNext()) {
                hash += partition.next().hashCode();
              }
              return List.of(hash).iterator();
            })
        .reduce(Long::sum);
  }

  private static long hashOfSorted(JavaPairRDD<byte[], byte[]> records) {
    return records
        .mapPartitions(
            partition -> {
              long hash = 0;
              byte[] last = new byte[0];
              while (partition.hasNext()) {
                Tuple2<byte[], byte[]> record = partition.next();
                if (Arrays.compareUnsigned(last, record._1()) > 0) {
                  throw new IllegalStateException("The records are not sorted.");
                }
                last = record._1();
                hash += Arrays.hashCode(last) ^ Arrays.hashCode(record._2());
              }
              return List.of(hash).iterator();
            })
        .reduce(Long::sum);
  }

  private static final class ByKey implements Comparator<byte[]>, Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public int compare(byte[] left, byte[] right) {
      return Arrays.compareUnsigned(left, right);
    }
  }
}
