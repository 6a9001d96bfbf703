package io.busbar.ml.internal.als;

import static io.busbar.ml.internal.als.RatingsRouter.FIELDS;

import io.busbar.ml.internal.rank.SpillableStore;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Groups the ratings that a rank receives for one side by id, into pages. It first spreads them
 * over buckets that can spill, and then sorts one bucket at a time.
 */
final class RatingsSorter {
  private static final int HELD_RATINGS = 2 << 20;
  private static final int MIN_CHUNK_RATINGS = 4 << 10;

  private final SpillableStore store;
  private final int pageRatings;
  private final List<List<SpillableStore.Item<Chunk>>> buckets;
  private final RatingsChunker chunks;

  private record Chunk(int[] ratings) implements SpillableStore.Sized {
    @Override
    public long bytes() {
      return (long) Integer.BYTES * ratings.length;
    }
  }

  /**
   * {@code expected} estimates how many ratings will arrive. The other two are the sizes of a
   * bucket and a page.
   */
  RatingsSorter(SpillableStore store, long expected, int bucketRatings, int pageRatings) {
    this.store = store;
    this.pageRatings = pageRatings;
    int count = (int) (expected / bucketRatings + 1);
    buckets =
        Stream.<List<SpillableStore.Item<Chunk>>>generate(ArrayList::new).limit(count).toList();
    chunks =
        new RatingsChunker(
            count,
            Math.max(MIN_CHUNK_RATINGS, HELD_RATINGS / count),
            (chunk, bucket) -> buckets.get(bucket).add(store.put(new Chunk(chunk))));
  }

  void add(int[] ratings, int from) {
    for (int at = from; at < ratings.length; at += FIELDS) {
      chunks.add(
          RatingsRouter.bucket(ratings[at], buckets.size()),
          ratings[at],
          ratings[at + 1],
          ratings[at + 2]);
    }
  }

  /** Returns the side, whose pages still hold ids and not indices. */
  FactorSide finish() {
    chunks.flush();
    List<SpillableStore.Item<RatingsPage>> pages = new ArrayList<>();
    List<int[]> ids = new ArrayList<>();
    for (List<SpillableStore.Item<Chunk>> bucket : buckets) {
      RatingsPage whole = group(bucket);
      ids.add(whole.rows());
      for (int from = 0; from < whole.ratings().length; from += pageRatings) {
        pages.add(
            store.put(cut(whole, from, Math.min(whole.ratings().length, from + pageRatings))));
      }
    }
    return new FactorSide(ids.stream().flatMapToInt(IntStream::of).sorted().toArray(), pages);
  }

  /** Groups a bucket by a counting sort, and drops its chunks from the store. */
  private static RatingsPage group(List<SpillableStore.Item<Chunk>> bucket) {
    List<int[]> all = bucket.stream().map(item -> item.get().ratings).toList();
    bucket.forEach(SpillableStore.Item::drop);
    var idIndex = new IdIndex();
    for (int[] chunk : all) {
      for (int at = 0; at < chunk.length; at += FIELDS) {
        chunk[at] = idIndex.numberOf(chunk[at]);
      }
    }
    int[] rows = idIndex.ids();
    int[] starts = new int[rows.length + 1];
    for (int[] chunk : all) {
      for (int at = 0; at < chunk.length; at += FIELDS) {
        starts[chunk[at] + 1]++;
      }
    }
    for (int row = 0; row < rows.length; row++) {
      starts[row + 1] = Math.addExact(starts[row], starts[row + 1]);
    }
    int[] next = starts.clone();
    int[] sources = new int[starts[rows.length]];
    float[] ratings = new float[sources.length];
    for (int[] chunk : all) {
      for (int at = 0; at < chunk.length; at += FIELDS) {
        int index = next[chunk[at]]++;
        sources[index] = chunk[at + 1];
        ratings[index] = Float.intBitsToFloat(chunk[at + 2]);
      }
    }
    return RatingsPage.of(rows, starts, sources, ratings, false);
  }

  private static RatingsPage cut(RatingsPage whole, int from, int to) {
    int first = rowOf(whole, from);
    int end = rowOf(whole, to - 1) + 1;
    return RatingsPage.of(
        Arrays.copyOfRange(whole.rows(), first, end),
        Arrays.stream(whole.starts(), first, end + 1)
            .map(start -> Math.max(from, Math.min(to, start)) - from)
            .toArray(),
        Arrays.copyOfRange(whole.sources(), from, to),
        Arrays.copyOfRange(whole.ratings(), from, to),
        whole.starts()[end] > to);
  }

  private static int rowOf(RatingsPage page, int rating) {
    int found = Arrays.binarySearch(page.starts(), rating);
    return found >= 0 ? found : -found - 2;
  }
}
