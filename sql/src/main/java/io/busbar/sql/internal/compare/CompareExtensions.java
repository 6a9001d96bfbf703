package io.busbar.sql.internal.compare;

import io.busbar.sql.internal.SqlExtensions;
import org.apache.spark.sql.SparkSessionExtensions;
import scala.Function1;
import scala.runtime.BoxedUnit;

/**
 * Adds the rules of {@code busbar compare} to a session: those that hash results, and those that
 * stop or discard writes.
 */
public final class CompareExtensions implements Function1<SparkSessionExtensions, BoxedUnit> {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    SqlExtensions.add("compare.CompareRules", extensions)
        .filter(difference -> ComparedRun.current().writes() != ComparedRun.Writes.REPEAT)
        .ifPresent(
            difference ->
                ComparedRun.current()
                    .stopBefore("any SQL, whose writes this Spark does not show: " + difference));
    return BoxedUnit.UNIT;
  }
}
