package io.busbar.sql.internal.planner.analysis;

import java.util.Collections;
import java.util.List;

/**
 * How much of a node's output the operators above it, or the query's caller, can tell.
 *
 * @param thisStage what they can tell of the node's own stage
 * @param upstream what they can tell of the stages that feed it through a shuffle
 */
public record OutputRequirement(Level thisStage, Level upstream) {
  public static final OutputRequirement ROWS = new OutputRequirement(Level.ROWS, Level.ROWS);

  /** Where the caller takes the rows. It may cache or checkpoint them, and then sample them. */
  public static final OutputRequirement RESULT =
      new OutputRequirement(Level.PARTITIONS, Level.ROWS);

  /** A shuffle keeps the runs of each map task, so their order reaches the files through it. */
  public static final OutputRequirement WRITE =
      new OutputRequirement(Level.SORTED_RUNS, Level.SORTED_RUNS);

  public static final OutputRequirement EVERYTHING =
      new OutputRequirement(Level.PARTITIONS, Level.PARTITIONS);

  /** Each level includes those before it. */
  public enum Level {
    /** Only which rows there are. Every rule may apply. */
    ROWS,
    /** Also that a merge join has sorted them. It must not become a hash or a broadcast join. */
    SORTED_RUNS,
    /** Also their order. Only the borders may move at which Spark coalesces partitions. */
    ORDER,
    /** Also which rows share a partition. No rule may apply, since sizes decide that too. */
    PARTITIONS
  }

  public boolean includes(Level level) {
    return thisStage.compareTo(level) >= 0;
  }

  /** Returns the least demand that includes both. */
  OutputRequirement combine(OutputRequirement other) {
    return new OutputRequirement(
        Collections.max(List.of(thisStage, other.thisStage)),
        Collections.max(List.of(upstream, other.upstream)));
  }
}
