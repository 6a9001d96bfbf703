package io.busbar.sql.internal.compare;

import java.io.Serializable;

/**
 * Sums over a result's rows, which do not depend on their order or their partitions.
 *
 * @param columns their names and types
 * @param exact of each row's hash
 * @param rough the same without floating-point values, whose last digits may differ from run to run
 * @param sum of those values, each times a factor that follows from its place and its row
 * @param magnitude of their absolute values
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
