package io.busbar.sql.internal.rules.join;

import java.io.Serializable;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;

/** What a hash join shows in the SQL tab. */
record JoinMetrics(SQLMetric output, SQLMetric unsorted, SQLMetric memory, SQLMetric merged)
    implements Serializable {
  static JoinMetrics create(SparkContext spark) {
    return new JoinMetrics(
        SQLMetrics.createMetric(spark, "number of output rows"),
        SQLMetrics.createMetric(spark, "rows not sorted"),
        SQLMetrics.createSizeMetric(spark, "peak memory", -1),
        SQLMetrics.createMetric(spark, "partitions too large to hash"));
  }

  scala.collection.immutable.Map<String, SQLMetric> byName() {
    return new scala.collection.immutable.Map.Map4<>(
        "numOutputRows",
        output,
        "rowsNotSorted",
        unsorted,
        "peakMemory",
        memory,
        "mergedPartitions",
        merged);
  }
}
