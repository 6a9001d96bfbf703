package io.busbar.ml.internal.als;

import java.util.Arrays;
import java.util.function.ObjIntConsumer;

/** Collects ratings in lanes, and hands on a lane's chunk when it is full. */
final class RatingsChunker {
  private static final int FIRST_RATINGS = 16;

  private final int[][] open;
  private final int[] used;
  private final int most;
  private final ObjIntConsumer<int[]> out;

  RatingsChunker(int lanes, int chunkRatings, ObjIntConsumer<int[]> out) {
    this.out = out;
    open = new int[lanes][FIRST_RATINGS * RatingsRouter.FIELDS];
    used = new int[lanes];
    most = chunkRatings * RatingsRouter.FIELDS;
  }

  void add(int lane, int own, int other, int rating) {
    int at = used[lane];
    if (at == open[lane].length) {
      open[lane] = Arrays.copyOf(open[lane], Math.min(most, 2 * at));
    }
    int[] chunk = open[lane];
    chunk[at] = own;
    chunk[at + 1] = other;
    chunk[at + 2] = rating;
    used[lane] = at + RatingsRouter.FIELDS;
    if (used[lane] >= most) {
      flush(lane);
    }
  }

  void flush() {
    for (int lane = 0; lane < used.length; lane++) {
      if (used[lane] > 0) {
        flush(lane);
      }
    }
  }

  private void flush(int lane) {
    out.accept(Arrays.copyOf(open[lane], used[lane]), lane);
    used[lane] = 0;
  }
}
