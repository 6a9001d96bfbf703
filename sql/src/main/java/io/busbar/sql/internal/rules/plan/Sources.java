package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.KnownClasses.roleOf;

import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.v2.BatchScanExec;

/** Tells what a retried task reads from a leaf. */
public final class Sources {
  private Sources() {}

  /** Returns whether a node is a leaf that gives the same rows in the same order. */
  public static boolean repeatsOrder(SparkPlan node) {
    return sourceOf(node) == Role.ORDERED_SOURCE;
  }

  /** Returns whether a node is a leaf that gives the same rows. */
  public static boolean repeatsRows(SparkPlan node) {
    return repeatsOrder(node) || sourceOf(node) == Role.STABLE_SOURCE;
  }

  private static Role sourceOf(SparkPlan node) {
    Role role = roleOf(node);
    if (role == Role.SCAN && node instanceof FileSourceScanExec files) {
      return roleOf(files.relation().fileFormat());
    }
    return role == Role.SCAN && node instanceof BatchScanExec table ? roleOf(table.scan()) : role;
  }
}
