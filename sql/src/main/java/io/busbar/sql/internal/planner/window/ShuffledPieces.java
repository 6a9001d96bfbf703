package io.busbar.sql.internal.planner.window;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;

/** An input of {@link WindowPiecesExec} whose pieces are the partitions of a shuffle. */
public interface ShuffledPieces {
  /**
   * Two ways to read the same pieces.
   *
   * @param inOrder fetches the block of one map task after another
   * @param asTheyArrive fetches many blocks at once, which is faster
   */
  record Reads(RDD<InternalRow> inOrder, RDD<InternalRow> asTheyArrive) {}

  Reads executeBothWays();
}
