package io.busbar.sql.internal.sketch;

/**
 * Tells when a task's keys repeat so often that a partial aggregate pays: all of them together, or
 * one so frequent that its reducer would become a straggler.
 */
public final class RepeatedKeyDetector {
  /** So few repeats save nothing, and may be chance. */
  private static final int MIN_REPEATS = 32;

  /** Keys that come at random then add about an eighth to the rows that stock shuffles. */
  private static final int ROWS_PER_REPEAT = 16;

  /** A key is hot once it has a quarter of the rows that this task gives an average reducer. */
  private static final int HOT_KEYS_PER_REDUCER = 4;

  private static final int MAX_SLOTS = 1 << 16;

  private final DistinctCountSketch distinct = new DistinctCountSketch();
  private final long rowsPerHotRow;

  /**
   * A majority vote among the keys of each slot: the leader's hash, and its lead. A lead never
   * exceeds the key's count, and with four slots to each possible hot key it is most of that.
   */
  private final long[] votes;

  private long rows;
  private boolean hasHotKey;

  public RepeatedKeyDetector(int reducers) {
    rowsPerHotRow = (long) HOT_KEYS_PER_REDUCER * reducers;
    votes = new long[2 * (int) Math.min(MAX_SLOTS, Long.highestOneBit(8 * rowsPerHotRow))];
  }

  /** Takes a hash whose bits are evenly spread. */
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
