package io.busbar.sql.internal.join;

import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.plans.Cross$;
import org.apache.spark.sql.catalyst.plans.ExistenceJoin;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;

/** The join types that the hash join supports. */
public enum JoinKind {
  INNER,
  LEFT_OUTER,
  RIGHT_OUTER,
  FULL_OUTER,
  SEMI,
  ANTI,

  /** Outputs each left row, with a flag that says whether it has a match. */
  EXISTENCE;

  /** Returns the kind for one of Spark's join types, or nothing if it is not supported. */
  public static Optional<JoinKind> of(JoinType type) {
    if (type instanceof ExistenceJoin) {
      return Optional.of(EXISTENCE);
    }
    return Optional.ofNullable(
        Map.<JoinType, JoinKind>of(
                Inner$.MODULE$, INNER,
                Cross$.MODULE$, INNER,
                LeftOuter$.MODULE$, LEFT_OUTER,
                RightOuter$.MODULE$, RIGHT_OUTER,
                FullOuter$.MODULE$, FULL_OUTER,
                LeftSemi$.MODULE$, SEMI,
                LeftAnti$.MODULE$, ANTI)
            .get(type));
  }

  /** Returns whether the join outputs pairs of rows, as opposed to left rows only. */
  public boolean outputsPairs() {
    return this != SEMI && this != ANTI && this != EXISTENCE;
  }

  /**
   * Returns whether the rows of the left or the right side are output even if they have no match.
   */
  boolean keepsUnmatched(boolean left) {
    return this == FULL_OUTER
        || (left ? this == LEFT_OUTER || this == ANTI || this == EXISTENCE : this == RIGHT_OUTER);
  }
}
