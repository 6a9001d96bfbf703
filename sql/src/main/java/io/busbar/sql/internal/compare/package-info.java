/**
 * The Spark plugin with which {@code busbar compare} hashes a job's results and stops its writes.
 * Start at {@code ComparePlugin}. It loads its rules, {@code planner.compare}, through {@code
 * SqlExtensions}.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.compare;
