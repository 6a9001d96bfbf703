package io.busbar.sql.internal.compare;

import java.io.Serializable;

/**
 * A fingerprint of a query's result. It consists of sums over the rows, so it does not depend on
 * their order or their partitions.
 *
 * @param columns the names and types of the columns
 * @param exact the sum of the rows' hashes
 * @param rough the same, but without floating-point values, whose last digits may differ from run
 *     to run
 * @param sum the sum of the floating-point values, each with a weight that depends on its position
 *     and on the rest of its row
 * @param magnitude the sum of the absolute floating-point values
 */
public record RowsHash(
    String columns, long rows, long exact, long rough, double sum, double magnitude)
    implements Serializable {

  public RowsHash plus(RowsHash other) {
    return new RowsHash(
        columns,
        rows + other.rows,
        exact + other.exact,
        rough + other.rough,
        sum + other.sum,
        magnitude + other.magnitude);
  }

  String line() {
    String name = columns.replaceAll("\\s", " ");
    return name + "\t" + rows + "\t" + exact + "\t" + rough + "\t" + sum + "\t" + magnitude;
  }
}
