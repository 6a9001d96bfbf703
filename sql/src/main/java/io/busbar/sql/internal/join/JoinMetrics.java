package io.busbar.sql.internal.join;

import java.io.Serializable;
import org.apache.spark.sql.execution.metric.SQLMetric;

/**
 * The SQL metrics that a hash join's tasks update.
 *
 * @param fallbackPartitions the partitions that were too large to hash
 */
public record JoinMetrics(
    SQLMetric outputRows,
    SQLMetric rowsNotSorted,
    SQLMetric peakMemory,
    SQLMetric fallbackPartitions)
    implements Serializable {}
