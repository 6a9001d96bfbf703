package io.busbar.it.jobs.programs;

import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** The settings that vary from program to program. */
record SessionSettings(
    String broadcastThreshold,
    boolean adaptive,
    Coalescing coalescing,
    int shufflePartitions,
    boolean ansi,
    boolean generatesCode,
    boolean ignoresCorruptFiles,
    boolean mergesAsOfJoins,
    boolean spills,
    boolean splits) {

  static final String SKEW_THRESHOLD = "spark.busbar.sql.skew.threshold";

  /** What adaptive execution does with small partitions. */
  enum Coalescing {
    OFF,
    /** With Spark's default sizes, tables as small as these end in one partition. */
    DEFAULT,
    /** With sizes so small that the partitions depend on the bytes of the shuffle. */
    BY_SIZE
  }

  static SessionSettings choose(Random random) {
    return new SessionSettings(
        List.of("-1", "-1", "-1", "4k", "10m").get(random.nextInt(5)),
        random.nextInt(5) > 0,
        Coalescing.values()[random.nextInt(3)],
        1 + random.nextInt(3),
        random.nextBoolean(),
        random.nextInt(4) > 0,
        random.nextInt(3) == 0,
        random.nextInt(4) > 0,
        random.nextInt(3) == 0,
        random.nextInt(3) > 0);
  }

  boolean broadcasts() {
    return !broadcastThreshold.equals("-1");
  }

  boolean coalescesBySize() {
    return adaptive && coalescing == Coalescing.BY_SIZE;
  }

  Map<String, String> toMap() {
    Map<String, Object> values = new TreeMap<>();
    values.put("autoBroadcastJoinThreshold", broadcastThreshold);
    values.put("adaptive.enabled", adaptive);
    values.put("adaptive.coalescePartitions.enabled", coalescing != Coalescing.OFF);
    if (coalescesBySize()) {
      values.put("adaptive.coalescePartitions.minPartitionSize", "1k");
      values.put("adaptive.advisoryPartitionSizeInBytes", "8k");
    }
    values.put("shuffle.partitions", shufflePartitions);
    values.put("ansi.enabled", ansi);
    values.put("codegen.wholeStage", generatesCode);
    values.put("codegen.factoryMode", generatesCode ? "FALLBACK" : "NO_CODEGEN");
    values.put("files.ignoreCorruptFiles", ignoresCorruptFiles);
    values.put("join.sortMergeAsOfJoin.enabled", mergesAsOfJoins);
    // Where Spark's radix sort reorders ties, the result depends on when it spills.
    values.put("sort.enableRadixSort", !spills);
    Map<String, String> settings = new TreeMap<>();
    values.forEach((key, value) -> settings.put("spark.sql." + key, value.toString()));
    settings.put("spark.busbar.sql.filters.waitThreshold", "0");
    settings.put("spark.busbar.sql.partitionAtATime.size", "1");
    // Every partition with over a quarter of a stage's bytes is hot, and every broadcast large.
    settings.put(SKEW_THRESHOLD, splits ? "1" : "1g");
    settings.put("spark.sql.adaptive.skewJoin.skewedPartitionFactor", "0");
    settings.put("spark.busbar.sql.broadcast.threshold", splits ? "0" : "64k");
    settings.put("spark.busbar.sql.broadcast.choice", splits ? "never" : "always");
    settings.put("spark.busbar.sql.spillThreshold", spills ? "8k" : "1g");
    return settings;
  }
}
