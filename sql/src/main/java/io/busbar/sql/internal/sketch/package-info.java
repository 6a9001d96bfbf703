/**
 * Small summaries of a stream of keys, by which the rules decide at run time whether a rewrite
 * pays. Each class stands on its own. It may use {@code key}.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.sketch;
