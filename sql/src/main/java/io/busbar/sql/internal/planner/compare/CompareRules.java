package io.busbar.sql.internal.planner.compare;

import io.busbar.sql.internal.compare.ComparedRun;
import io.busbar.sql.internal.compare.ComparedRun.Writes;
import java.util.function.Consumer;
import org.apache.spark.sql.SparkSessionExtensions;

/** Registers the rules of {@code busbar compare} with a session. */
public final class CompareRules implements Consumer<SparkSessionExtensions> {
  @Override
  public void accept(SparkSessionExtensions extensions) {
    extensions.injectColumnar(session -> new HashResultsRule());
    Writes writes = ComparedRun.current().writes();
    if (writes == Writes.HASH) {
      extensions.injectPostHocResolutionRule(session -> new DiscardWritesRule());
    }
    if (writes != Writes.REPEAT) {
      extensions.injectCheckRule(WriteGuard::new);
    }
  }
}
