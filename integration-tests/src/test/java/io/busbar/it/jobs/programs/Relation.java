package io.busbar.it.jobs.programs;

/**
 * A DataFrame of a program. It has the columns of {@link Columns}, and the same rows in every run.
 *
 * @param rowsPerKey about how many rows the most frequent key has, which keeps joins small
 */
record Relation(Term data, Layout layout, int rowsPerKey) {
  Term call(String method, Object... arguments) {
    return data.call(method, arguments);
  }

  /** Returns a relation that has this one's layout and keys. */
  Relation with(Term other) {
    return new Relation(other, layout, rowsPerKey);
  }
}
