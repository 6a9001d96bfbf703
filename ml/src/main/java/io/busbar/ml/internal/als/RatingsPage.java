package io.busbar.ml.internal.als;

import io.busbar.ml.internal.rank.SpillableStore;

/**
 * Some of a rank's ratings in CSR form, with a row for each user or for each item. Row r has the
 * ratings from {@code starts[r]} up to {@code starts[r + 1]}. {@link FactorExchange#resolveIndices}
 * replaces its ids by indices.
 *
 * @param rows each row's id, or once resolved its index in the rank's {@link FactorSide}
 * @param sources each rating's id on the other side, or once resolved its index in the factors that
 *     the page is given
 * @param lastRowContinues whether the last row continues in the next page
 * @param fetchIndices if factors are fetched: their indices on their owners, grouped by owner
 * @param fetchCounts how many of these factors each rank owns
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
