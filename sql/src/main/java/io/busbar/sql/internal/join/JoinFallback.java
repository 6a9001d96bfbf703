package io.busbar.sql.internal.join;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import scala.collection.Iterator;

/**
 * Joins a partition that is too large to hash. It must give the same rows as the hash join would.
 */
public interface JoinFallback extends Serializable {
  Iterator<InternalRow> join(
      Iterator<InternalRow> left, Iterator<InternalRow> right, SQLMetric outputRows);
}
