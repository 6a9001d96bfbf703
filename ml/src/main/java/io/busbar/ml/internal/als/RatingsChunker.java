package io.busbar.ml.internal.als;

import java.util.Arrays;
import java.util.function.ObjIntConsumer;

/** Buffers ratings by destination, and passes on a destination's chunk when it is full. */
final class RatingsChunker {
  private static final int FIRST_RATINGS = 16;

  private final int[][] open;
  private final int[] used;
  private final int maxInts;
  private final ObjIntConsumer<int[]> out;

  RatingsChunker(int destinations, int chunkRatings, ObjIntConsumer<int[]> out) {
    this.out = out;
    open = new int[destinations][FIRST_RATINGS * RatingsRouter.FIELDS];
    used = new int[destinations];
    maxInts = chunkRatings * RatingsRouter.FIELDS;
  }

  void add(int destination, int own, int other, int rating) {
    int at = used[destination];
    if (at == open[destination].length) {
      open[destination] = Arrays.copyOf(open[destination], Math.min(maxInts, 2 * at));
    }
    int[] chunk = open[destination];
    chunk[at] = own;
    chunk[at + 1] = other;
    chunk[at + 2] = rating;
    used[destination] = at + RatingsRouter.FIELDS;
    if (used[destination] >= maxInts) {
      flush(destination);
    }
  }

  void flush() {
    for (int destination = 0; destination < used.length; destination++) {
      if (used[destination] > 0) {
        flush(destination);
      }
    }
  }

  private void flush(int destination) {
    out.accept(Arrays.copyOf(open[destination], used[destination]), destination);
    used[destination] = 0;
  }
}
