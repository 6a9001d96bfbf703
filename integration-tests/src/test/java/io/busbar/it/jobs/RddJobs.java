package io.busbar.it.jobs;

import static io.busbar.it.jobs.Driver.digest;

import io.busbar.collectives.spark.BarrierCollectives;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.StreamSupport;
import org.apache.spark.HashPartitioner;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.ShuffledRDD;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import scala.Tuple2;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

public final class RddJobs {
  public static final Job GROUP_BY_KEY = Job.of(RddJobs::groupByKey);
  public static final Job REDUCE_BY_KEY = Job.of(RddJobs::reduceByKey);
  public static final Job SORT_BY_KEY = Job.of(RddJobs::sortByKey);
  public static final Job JOIN = Job.of(RddJobs::join);
  public static final Job KRYO = Job.of(RddJobs::kryo);
  public static final Job MANY_MAPS_FEW_REDUCERS = Job.of(RddJobs::manyMapsFewReducers);
  public static final Job FEW_MAPS_MANY_REDUCERS = Job.of(RddJobs::fewMapsManyReducers);
  public static final Job MANY_TASKS_AT_ONCE = Job.of(RddJobs::manyTasksAtOnce);
  public static final Job NOTHING = Job.of(RddJobs::nothing);
  public static final Job LARGE_RECORDS = Job.of(RddJobs::largeRecords);
  public static final Job FROM_A_BARRIER_STAGE = Job.of(RddJobs::fromABarrierStage);
  public static final Job COMBINE_AND_SORT_WITH_SPILLS = Job.of(RddJobs::combineAndSortWithSpills);
  public static final Job READERS_THAT_STOP_EARLY = Job.of(RddJobs::readersThatStopEarly);
  public static final Job CLEAN_UP = Job.of(RddJobs::cleanUp);

  private RddJobs() {}

  static String groupByKey(Driver driver) {
    return digest(driver.pairs(100_000, 4, 1000).groupByKey(5).mapValues(RddJobs::sorted));
  }

  static String reduceByKey(Driver driver) {
    return digest(
        driver
            .pairs(100_000, 4, 5000)
            .mapValues(value -> (long) value.hashCode())
            .reduceByKey(Long::sum, 3));
  }

  /** The index makes the digest depend on the order. */
  static String sortByKey(Driver driver) {
    return digest(driver.pairs(100_000, 4, 1_000_003).sortByKey(false, 4).zipWithIndex());
  }

  static String join(Driver driver) {
    return digest(
        driver.pairs(30_000, 3, 20_011).leftOuterJoin(driver.pairs(10_000, 2, 20_011), 4));
  }

  static String kryo(Driver driver) {
    return digest(withKryo(driver, driver.pairs(100_000, 4, 100_000), 7));
  }

  static String manyMapsFewReducers(Driver driver) {
    return digest(driver.pairs(9000, 450, 9000).partitionBy(new HashPartitioner(2)));
  }

  static String fewMapsManyReducers(Driver driver) {
    JavaPairRDD<Long, String> rows = driver.pairs(30_000, 2, 30_000);
    return digest(rows.partitionBy(new HashPartitioner(20_000)).coalesce(2))
        + digest(withKryo(driver, rows, 20_000).coalesce(2));
  }

  /** Shuffles 60 MB, with a map task and then a reduce task for each of 32 slots. */
  static String manyTasksAtOnce(Driver driver) {
    return digest(
        driver
            .pairs(160_000, 32, 160_000)
            .mapValues(value -> value.repeat(20))
            .partitionBy(new HashPartitioner(32)));
  }

  static String nothing(Driver driver) {
    return digest(driver.pairs(0, 3, 1).groupByKey(4))
        + digest(driver.pairs(10, 3, 1).filter(row -> false).sortByKey());
  }

  static String largeRecords(Driver driver) {
    return digest(
        driver
            .pairs(8, 4, 8)
            .mapValues(value -> value.repeat(300_000))
            .partitionBy(new HashPartitioner(2)));
  }

  static String fromABarrierStage(Driver driver) {
    return digest(
        BarrierCollectives.<Tuple2<Long, String>, Tuple2<Long, String>>mapPartitions(
                driver.pairs(1000, 2, 10).map(row -> row), (comm, rows) -> rows)
            .mapToPair(row -> row)
            .groupByKey(3)
            .mapValues(RddJobs::sorted));
  }

  /** Has more keys than the suite lets one of Spark's sorters or maps hold. */
  static String combineAndSortWithSpills(Driver driver) {
    return digest(
        driver
            .pairs(200_000, 2, 100_003)
            .mapValues(String::length)
            .reduceByKey(Integer::sum, 2)
            .sortByKey(true, 2)
            .zipWithIndex());
  }

  static String readersThatStopEarly(Driver driver) throws Exception {
    JavaPairRDD<Long, String> shuffled =
        driver.pairs(400_000, 4, 400_000).partitionBy(new HashPartitioner(2));
    JavaRDD<Long> firsts = shuffled.mapPartitions(rows -> List.of(rows.next()._1()).iterator());
    long readers = 0;
    for (int job = 0; job < 10; job++) {
      readers +=
          Collections.nCopies(10, firsts).stream().reduce(JavaRDD::union).orElseThrow().count();
    }
    Driver.await(
        "transfer memory is free",
        () -> Set.copyOf(Inspect.transferMemory(driver).values()).equals(Set.of(0L)));
    return readers + " readers";
  }

  /** Returns whether the executors held output before the shuffle was cleaned up. */
  static boolean cleanUp(Driver driver) throws Exception {
    var shuffled = driver.pairs(10_000, 2, 100).partitionBy(new HashPartitioner(2));
    shuffled.count();
    int last = Inspect.dependencyOf(shuffled).shuffleId();
    boolean held = !Inspect.storedBytes(driver).containsValue(0L);
    for (int shuffle = 0; shuffle <= last + 1; shuffle++) {
      SparkEnv.get().blockManager().master().removeShuffle(shuffle, true);
    }
    Driver.await(
        "the stores are empty",
        () -> Set.copyOf(Inspect.storedBytes(driver).values()).equals(Set.of(0L)));
    return held;
  }

  static JavaPairRDD<Long, String> withKryo(
      Driver driver, JavaPairRDD<Long, String> rows, int partitions) {
    return with(new KryoSerializer(driver.context.getConf()), rows, partitions);
  }

  static <K, V> JavaPairRDD<K, V> with(
      Serializer serializer, JavaPairRDD<K, V> rows, int partitions) {
    var shuffled =
        new ShuffledRDD<K, V, V>(rows.rdd(), new HashPartitioner(partitions), any(), any(), any())
            .setSerializer(serializer);
    return JavaPairRDD.fromRDD(shuffled, any(), any());
  }

  private static <T> ClassTag<T> any() {
    return ClassTag$.MODULE$.apply(Object.class);
  }

  private static List<String> sorted(Iterable<String> values) {
    return StreamSupport.stream(values.spliterator(), false).sorted().toList();
  }
}
