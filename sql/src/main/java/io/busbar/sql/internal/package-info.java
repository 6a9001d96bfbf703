/**
 * The entry points and settings of the SQL rules. Start at {@code SqlExtensions}, which loads
 * {@code planner.PlannerRules}.
 *
 * <p>The module has two halves. {@code planner} and its subpackages hold the rules and plan nodes,
 * and the build copies them for Scala 2.12. The other packages are plain Java that is tested
 * without a session: {@code key}, {@code memory}, {@code rows}, {@code sketch}, {@code join},
 * {@code filter} and {@code compare}. They are not copied, so they must not use {@code SparkPlan},
 * Scala's {@code Seq} or any planner class.
 */
package io.busbar.sql.internal;
