package io.busbar.sql.internal.planner.analysis;

import java.util.Collections;
import java.util.List;

/**
 * The properties of a node's output that must stay as on stock Spark, because the operators above
 * it or the query's caller can observe them.
 *
 * @param thisStage what must be preserved in the node's own stage
 * @param upstream what must be preserved in the stages that feed it through a shuffle
 */
public record OutputRequirement(Level thisStage, Level upstream) {
  static final OutputRequirement ROWS = new OutputRequirement(Level.ROWS, Level.ROWS);

  /**
   * For the rows that the caller receives. It may cache or checkpoint them and then sample them,
   * which depends on their partitions.
   */
  static final OutputRequirement RESULT = new OutputRequirement(Level.PARTITIONS, Level.ROWS);

  /**
   * For rows that are written to a table, where sorted rows compress better. A shuffle preserves
   * the sorted runs of each map task, so this applies upstream too.
   */
  static final OutputRequirement WRITE =
      new OutputRequirement(Level.SORTED_RUNS, Level.SORTED_RUNS);

  static final OutputRequirement EVERYTHING =
      new OutputRequirement(Level.PARTITIONS, Level.PARTITIONS);

  /** How much must be preserved. Each level includes those before it. */
  public enum Level {

    /** Only the multiset of rows. Every rule may apply. */
    ROWS,

    /**
     * Also the sorted runs that a sort-merge join produces. It must not become a hash or a
     * broadcast join.
     */
    SORTED_RUNS,

    /**
     * Also the order of the rows. Only the boundaries at which Spark coalesces partitions may move.
     */
    ORDER,

    /**
     * Also which rows share a partition. No rule may apply, since Spark coalesces partitions by
     * their sizes.
     */
    PARTITIONS
  }

  public boolean includes(Level level) {
    return thisStage.compareTo(level) >= 0;
  }

  /** Returns the weakest requirement that includes both. */
  OutputRequirement combine(OutputRequirement other) {
    return new OutputRequirement(
        Collections.max(List.of(thisStage, other.thisStage)),
        Collections.max(List.of(upstream, other.upstream)));
  }
}
