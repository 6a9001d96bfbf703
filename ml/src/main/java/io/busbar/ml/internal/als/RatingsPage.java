package io.busbar.ml.internal.als;

import io.busbar.ml.internal.rank.SpillableStore;

/**
 * Some of a rank's ratings, by their ids on one side. Row r has the ratings from {@code starts[r]}
 * up to the next.
 *
 * @param rows each row's id; once linked, its place among the rank's
 * @param sources each rating's id on the other side; once linked, its place among the factors that
 *     the page is given
 * @param lastRowContinues whether the last row goes on in the next page
 * @param fetchIndices unless all factors are gathered: the places of those to fetch, owner by owner
 * @param fetchCounts how many of these each rank owns
 */
record RatingsPage(
    int[] rows,
    int[] starts,
    int[] sources,
    float[] ratings,
    boolean lastRowContinues,
    int[] fetchIndices,
    long[] fetchCounts)
    implements SpillableStore.Sized {
  static RatingsPage of(
      int[] rows, int[] starts, int[] sources, float[] ratings, boolean lastRowContinues) {
    return new RatingsPage(
        rows, starts, sources, ratings, lastRowContinues, new int[0], new long[0]);
  }

  static RatingsPage empty() {
    return of(new int[0], new int[1], new int[0], new float[0], false);
  }

  @Override
  public long bytes() {
    return Integer.BYTES * (2L * rows.length + 2L * ratings.length + fetchIndices.length)
        + (long) Long.BYTES * fetchCounts.length;
  }
}
