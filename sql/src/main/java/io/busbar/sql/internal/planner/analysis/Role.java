package io.busbar.sql.internal.planner.analysis;

/** What a rule may assume of an operator, a source or an expression. See {@link KnownClasses}. */
public enum Role {
  // Operators.

  /**
   * Handles each row on its own. It does not depend on the order or the partitioning of its input,
   * and preserves both.
   */
  ROW_WISE,
  SORT,
  /** {@code ORDER BY} with {@code LIMIT}. */
  TOP_K,
  LIMIT,

  /**
   * Its keys can make runtime filters. A filter may be pushed through it into a side that it never
   * pads with nulls.
   */
  EQUI_JOIN,

  /** A join without keys. A filter may be pushed through it in the same way, but it makes none. */
  LOOP_JOIN,

  /** A filter on its grouping key may be pushed through it. */
  AGGREGATE,

  /** A filter on its partition key may be pushed through it. */
  WINDOW,
  SHUFFLE,
  BROADCAST,
  /** A query stage, a reused exchange or a cached table. */
  NESTED_PLAN,

  /**
   * Implements {@code Dataset.observe}. It must see all the rows that it sees on stock Spark, and
   * stay in the plan.
   */
  OBSERVER,
  WRITE,

  /** A leaf. A filter may be placed directly above it. */
  SCAN,

  // Sources: file formats, scans of DataSource V2, and leaves that are their own source.

  /** A retried task reads the same rows in the same order. */
  ORDERED_SOURCE,
  /** A retried task reads the same rows. */
  STABLE_SOURCE,

  // Expressions. Each is a function of its arguments alone.

  /** A total function: it has a value for all arguments, and never fails. */
  TOTAL,

  /** A partial function: it may fail, so a filter must not hide a row from it. */
  PARTIAL,
  /** Total or partial, by its types and its evaluation mode. */
  ARITHMETIC,

  /**
   * Calls the user's code. A filter must not hide a row from it, nor rely on its values being
   * repeatable.
   */
  USER_FUNCTION,

  /** An aggregate function with the same value for any order and grouping of its input. */
  EXACT_AGGREGATE,
  /** Exact, rounding or overflowing, by its types and its evaluation mode. */
  SUM,

  /** An aggregate function whose last digits depend on the order of its input. */
  ROUNDING_AGGREGATE,

  /** Its value depends on the order of its input, which must stay as on stock Spark. */
  ORDERED_FUNCTION,

  // The rest.

  /** One of Busbar's own operators or expressions. */
  BUSBAR,

  /**
   * One of Spark's operators that the rules assume nothing about. They neither change it nor push
   * anything through it.
   */
  OPAQUE,

  /**
   * Not listed, and so treated as opaque. A plan that has such an operator is left alone as a
   * whole.
   */
  UNKNOWN;

  public boolean isJoin() {
    return this == EQUI_JOIN || this == LOOP_JOIN;
  }

  public boolean isOpaque() {
    return this == OPAQUE || this == UNKNOWN;
  }
}
