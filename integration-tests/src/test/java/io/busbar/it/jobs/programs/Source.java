package io.busbar.it.jobs.programs;

/** The tables that programs read. {@link Tables} writes and opens them. */
enum Source {
  PARQUET_SMALL(6, 40, Layout.inOrder(2)),
  PARQUET(8, 300, Layout.inOrder(2)),
  /** It has many row groups, each with a narrow range of k. */
  PARQUET_LARGE(8, 1500, Layout.inOrder(2)),
  /** Its older file has narrower types, and lacks a column. */
  PARQUET_EVOLVED(2, 300, Layout.inOrder(2)),
  /** One of its files is no Parquet. */
  PARQUET_CORRUPT(2, 300, Layout.inOrder(3)),
  PARQUET_PARTITIONED(2, 40, Layout.OPEN),
  PARQUET_BUCKETED(2, 300, Layout.OPEN),
  PARQUET_V2(2, 300, Layout.inOrder(2)),
  ORC(3, 1500, Layout.inOrder(2)),
  /** Its older file has strings where the table has numbers and dates, and lacks a column. */
  ORC_EVOLVED(4, 300, Layout.inOrder(2)),
  /** One of its lines is malformed. */
  CSV(2, 300, Layout.inOrder(2)),
  JDBC(2, 300, Layout.inAnyOrder(2)),
  V2_ROWS(4, 300, Layout.inOrder(2)),
  /** It has more columns than Spark generates code for. */
  V2_WIDE(2, 300, Layout.inOrder(2)),
  /** Each attempt of a task gets its rows in another order. */
  V2_REORDERED(5, 300, Layout.inAnyOrder(2)),
  RANGE(5, 300, Layout.inOrder(2)),
  LOCAL(2, 40, Layout.inOrder(2)),
  /** It has gained a column, and lost rows to a deletion vector. */
  DELTA(1, 300, Layout.OPEN),
  /** It has gained a column, and its key has been widened. */
  ICEBERG(2, 300, Layout.OPEN),
  /** Half of its rows have one key, and a quarter null keys. */
  PARQUET_SKEWED(8, 80, Layout.inOrder(2));

  /** How often it is chosen, relative to the others. */
  final int frequency;

  final int rows;

  @SuppressWarnings("ImmutableEnumChecker") // Its list is unmodifiable.
  final Layout layout;

  Source(int frequency, int rows, Layout layout) {
    this.frequency = frequency;
    this.rows = rows;
    this.layout = layout;
  }

  int rowsPerKey() {
    return switch (this) {
      case PARQUET_PARTITIONED -> rows / 3;
      case PARQUET_SKEWED -> rows / 2;
      default -> 2 + rows / 100;
    };
  }
}
