package io.busbar.ml.internal.als;

import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.Queue;
import org.apache.commons.lang3.ArrayUtils;
import scala.Tuple2;

/**
 * The map side of the ratings' shuffle: regroups chunks of ratings by destination rank. Each rating
 * goes to the owner of its user and to the owner of its item.
 *
 * <p>A rating is three ints: two ids and a float's bits. An output chunk starts with its side,
 * {@link #USERS} or {@link #ITEMS}, and its ratings have that side's id first.
 */
final class RatingsRouter implements Iterator<Tuple2<Integer, int[]>> {
  static final int FIELDS = 3;
  static final int USERS = 0;
  static final int ITEMS = 1;
  static final int SIDES = 2;

  private static final int HELD_RATINGS = 1 << 20;
  private static final int MIN_CHUNK_RATINGS = 256;
  private static final int MAX_CHUNK_RATINGS = 16 << 10;

  private final Iterator<int[]> input;
  private final int ranks;
  private final RatingsChunker chunks;
  private final Queue<Tuple2<Integer, int[]>> ready = new ArrayDeque<>();

  RatingsRouter(Iterator<int[]> input, int ranks) {
    this.input = input;
    this.ranks = ranks;
    int ratings = Math.max(MIN_CHUNK_RATINGS, Math.min(MAX_CHUNK_RATINGS, HELD_RATINGS / ranks));
    chunks =
        new RatingsChunker(
            SIDES * ranks,
            ratings,
            (chunk, destination) ->
                ready.add(
                    new Tuple2<>(destination / SIDES, withSideHeader(destination % SIDES, chunk))));
  }

  /** Returns the rank that solves for an id. */
  static int owner(int id, int ranks) {
    return (int) (((hash(id) >>> 32) * ranks) >>> 32);
  }

  /**
   * Returns an id's bucket within its rank, from other bits of the hash than {@link #owner} uses.
   */
  static int bucket(int id, int buckets) {
    return (int) (((hash(id) & 0xffffffffL) * buckets) >>> 32);
  }

  @Override
  public boolean hasNext() {
    while (ready.isEmpty() && input.hasNext()) {
      int[] ratings = input.next();
      for (int at = 0; at < ratings.length; at += FIELDS) {
        int user = ratings[at];
        int item = ratings[at + 1];
        chunks.add(SIDES * owner(user, ranks) + USERS, user, item, ratings[at + 2]);
        chunks.add(SIDES * owner(item, ranks) + ITEMS, item, user, ratings[at + 2]);
      }
    }
    if (ready.isEmpty()) {
      chunks.flush();
    }
    return !ready.isEmpty();
  }

  @Override
  public Tuple2<Integer, int[]> next() {
    return ready.remove();
  }

  private static int[] withSideHeader(int side, int[] ratings) {
    return ArrayUtils.insert(0, ratings, side);
  }

  private static long hash(int id) {
    long bits = id * 0x9e3779b97f4a7c15L;
    return (bits ^ bits >>> 32) * 0xd6e8feb86659fd93L;
  }
}
