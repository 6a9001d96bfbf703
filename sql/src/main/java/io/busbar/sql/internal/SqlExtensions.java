package io.busbar.sql.internal;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.compat.LinkageProbe;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.spark.SparkContext$;
import org.apache.spark.sql.SparkSessionExtensions;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Function1;
import scala.runtime.BoxedUnit;

/**
 * Adds Busbar's rules to a session. {@link SqlModule} lists it in {@code spark.sql.extensions}.
 *
 * <p>The jar has two copies of the planner packages: {@code planner} for Scala 2.13 and {@code
 * scala212} for Scala 2.12. This class loads the right one by name, once {@link LinkageProbe} has
 * checked that it links against the running Spark.
 */
public final class SqlExtensions implements Function1<SparkSessionExtensions, BoxedUnit> {
  private static final Logger LOG = LoggerFactory.getLogger(SqlExtensions.class);

  private static final String PACKAGE =
      SqlExtensions.class.getPackageName()
          + (scala.util.Properties.versionNumberString().startsWith("2.12.")
              ? ".scala212."
              : ".planner.");

  /** Returns what the rules need and a build of Spark lacks, or nothing if it has everything. */
  public static Optional<String> mismatch(ClassLoader spark) {
    return LinkageProbe.mismatch(PACKAGE + "PlannerRules", spark, true);
  }

  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    add("PlannerRules", extensions)
        .ifPresent(
            difference ->
                BusbarDriverPlugin.fallbacksOf(SparkContext$.MODULE$.getActive().get())
                    .warn(
                        LOG,
                        "Busbar leaves SQL's plans to stock Spark, because this build of Spark"
                            + " differs from those that Busbar knows: "
                            + difference));
    return BoxedUnit.UNIT;
  }

  /**
   * Adds a set of rules to a session, or returns what they need and the running Spark lacks.
   *
   * @param rules the name of a {@code Consumer<SparkSessionExtensions>}, relative to the planner
   *     package
   */
  @SuppressWarnings("unchecked")
  public static Optional<String> add(String rules, SparkSessionExtensions extensions) {
    Optional<String> difference =
        LinkageProbe.mismatch(PACKAGE + rules, SparkSessionExtensions.class.getClassLoader(), true);
    if (difference.isEmpty()) {
      try {
        Class.forName(PACKAGE + rules)
            .asSubclass(Consumer.class)
            .getConstructor()
            .newInstance()
            .accept(extensions);
      } catch (ReflectiveOperationException e) {
        throw new LinkageError("Busbar's jar lacks " + PACKAGE + rules, e);
      }
    }
    return difference;
  }
}
