package io.busbar.sql.internal.sort;

import java.util.List;

/**
 * Merges sorted runs with a tree of losers, which takes one comparison for each level and record
 * (Knuth, The Art of Computer Programming, 5.4.1). Of equal keys, the earlier run's comes first.
 */
final class LoserTree extends RecordCursor {
  private final RecordCursor[] runs;
  private final boolean[] ended;

  /** The run that lost the match at each inner node. Entry 0 is the overall winner. */
  private final int[] losers;

  private boolean started;

  LoserTree(List<? extends RecordCursor> runs) {
    this.runs = runs.toArray(RecordCursor[]::new);
    ended = new boolean[runs.size()];
    losers = new int[runs.size()];
  }

  @Override
  public boolean next() {
    if (!started) {
      started = true;
      losers[0] = play(1);
    } else if (!ended[losers[0]]) {
      replay(losers[0]);
    }
    moveTo(runs[losers[0]]);
    return !ended[losers[0]];
  }

  /** Starts the runs below a node, plays all matches among them, and returns the winner. */
  private int play(int node) {
    if (node >= runs.length) {
      int run = node - runs.length;
      ended[run] = !runs[run].next();
      return run;
    }
    int left = play(2 * node);
    int right = play(2 * node + 1);
    boolean leftWins = beats(left, right);
    losers[node] = leftWins ? right : left;
    return leftWins ? left : right;
  }

  /** Advances a run, and plays its matches up to the root again. */
  private void replay(int run) {
    ended[run] = !runs[run].next();
    int winner = run;
    for (int node = (run + runs.length) / 2; node > 0; node /= 2) {
      int other = losers[node];
      if (beats(other, winner)) {
        losers[node] = winner;
        winner = other;
      }
    }
    losers[0] = winner;
  }

  private boolean beats(int run, int other) {
    if (ended[run] || ended[other]) {
      return !ended[run];
    }
    int order = runs[run].compareTo(runs[other]);
    return order < 0 || (order == 0 && run < other);
  }
}
