package io.busbar.sql.internal.rules.plan;

import java.util.Collections;
import java.util.List;

/**
 * How much of a node's output the operators above it, or the query's caller, can tell.
 *
 * @param here what they can tell of the node's own stage
 * @param upstream what they can tell of the stages that feed it through a shuffle
 */
public record Demand(Level here, Level upstream) {
  public static final Demand ROWS = new Demand(Level.ROWS, Level.ROWS);

  /** Where the caller takes the rows. It may cache or checkpoint them, and then sample them. */
  public static final Demand RESULT = new Demand(Level.PARTITIONS, Level.ROWS);

  /** A shuffle keeps the runs of each map task, so their order reaches the files through it. */
  public static final Demand WRITE = new Demand(Level.SORTED_RUNS, Level.SORTED_RUNS);

  public static final Demand EVERYTHING = new Demand(Level.PARTITIONS, Level.PARTITIONS);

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
    return here.compareTo(level) >= 0;
  }

  /** Returns the least demand that includes both. */
  Demand and(Demand other) {
    return new Demand(
        Collections.max(List.of(here, other.here)),
        Collections.max(List.of(upstream, other.upstream)));
  }
}
