package io.busbar.sql.internal.rules.plan;

/** What a rule may assume of an operator, a source or an expression. See {@link KnownClasses}. */
public enum Role {
  // Operators.

  /** Cannot tell the order or the partitions of its input, and passes both on. */
  ROW_WISE,
  SORT,
  /** {@code ORDER BY} with {@code LIMIT}. */
  TOP_K,
  LIMIT,
  /** Gives filters, and lets them through to the sides that it never fills with nulls. */
  EQUI_JOIN,
  /** Lets filters through likewise, but gives none. */
  LOOP_JOIN,
  /** Lets filters on its grouping key through. */
  AGGREGATE,
  /** Lets filters on its partition key through. */
  WINDOW,
  SHUFFLE,
  BROADCAST,
  /** A query stage, a reused exchange or a cached table. */
  NESTED_PLAN,
  /** Must see all of stock's rows, and stay in the plan. */
  OBSERVER,
  WRITE,
  /** A leaf. A filter may stand right above it. */
  SCAN,

  // Sources: file formats, scans of DataSource V2, and leaves that are their own source.

  /** A retried task reads the same rows in the same order. */
  ORDERED_SOURCE,
  /** A retried task reads the same rows. */
  STABLE_SOURCE,

  // Expressions. Each is a function of its arguments alone.

  /** Has a value for all arguments. */
  TOTAL,
  /** May fail, so a filter must not keep a row from it. */
  PARTIAL,
  /** Total or partial, by its types and its evaluation mode. */
  ARITHMETIC,
  /** A filter neither keeps a row from it nor trusts its values. */
  USER_FUNCTION,
  EXACT_AGGREGATE,
  /** Exact, rounding or overflowing, by its types and its evaluation mode. */
  SUM,
  ROUNDING_AGGREGATE,
  /** Must get its input in stock's order. */
  ORDERED_FUNCTION,

  // The rest.

  /** One of Busbar's own operators or expressions. */
  BUSBAR,
  /** One of Spark's operators that no rule crosses, changes or trusts. */
  OPAQUE,
  /** Not listed, and so a wall. A plan that holds such an operator is left alone as a whole. */
  UNKNOWN;

  public boolean isJoin() {
    return this == EQUI_JOIN || this == LOOP_JOIN;
  }

  public boolean isOpaque() {
    return this == OPAQUE || this == UNKNOWN;
  }
}
