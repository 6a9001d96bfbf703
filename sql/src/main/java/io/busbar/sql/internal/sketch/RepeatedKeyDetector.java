package io.busbar.sql.internal.sketch;

/**
 * Detects when a task's grouping keys repeat often enough for a partial aggregate to pay. That is
 * so if many rows repeat some key, or if one key is so frequent that its reducer would become a
 * straggler. Generated code calls this for each row.
 */
public final class RepeatedKeyDetector {

  /** Up to this many repeats are ignored: they save nothing, and may be chance. */
  private static final int MIN_REPEATS = 32;

  /**
   * With this threshold, uniformly random keys shuffle about an eighth more rows than on stock
   * Spark.
   */
  private static final int ROWS_PER_REPEAT = 16;

  /** A key is hot once it has a quarter of the rows that this task gives an average reducer. */
  private static final int HOT_KEYS_PER_REDUCER = 4;

  private static final int MAX_SLOTS = 1 << 16;

  private final DistinctCountSketch distinct = new DistinctCountSketch();
  private final long rowsPerHotRow;

  /**
   * A Boyer-Moore majority vote among the keys of each slot, as two entries: the leading key's
   * hash, and its lead. The lead never exceeds the key's count. With at least four slots for each
   * possible hot key, up to {@link #MAX_SLOTS}, it is most of that count.
   */
  private final long[] votes;

  private long rows;
  private boolean hasHotKey;

  public RepeatedKeyDetector(int reducers) {
    rowsPerHotRow = (long) HOT_KEYS_PER_REDUCER * reducers;
    votes = new long[2 * (int) Math.min(MAX_SLOTS, Long.highestOneBit(8 * rowsPerHotRow))];
  }

  /** Adds a row by the hash of its key, whose bits must be uniformly distributed. */
  public void add(long hash) {
    rows++;
    distinct.add(hash);
    int slot = (int) (hash >>> 40) & (votes.length - 2);
    if (votes[slot] == hash) {
      long lead = ++votes[slot + 1];
      hasHotKey |= lead > MIN_REPEATS && lead * rowsPerHotRow > rows;
    } else if (votes[slot + 1] > 0) {
      votes[slot + 1]--;
    } else {
      votes[slot] = hash;
    }
  }

  /** Returns whether one key is hot, or over 1 row in 16 had a key that was seen before. */
  public boolean isWorthAggregating() {
    return hasHotKey || distinct.repeats() > Math.max(MIN_REPEATS, rows / ROWS_PER_REPEAT);
  }
}
