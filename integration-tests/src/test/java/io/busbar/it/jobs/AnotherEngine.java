package io.busbar.it.jobs;

import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.execution.ColumnarRule;
import scala.Function1;
import scala.runtime.BoxedUnit;

/** Stands for a vendor's extension that replaces operators with columnar ones. */
public final class AnotherEngine implements Function1<SparkSessionExtensions, BoxedUnit> {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    extensions.injectColumnar(session -> new ColumnarRule());
    return BoxedUnit.UNIT;
  }
}
