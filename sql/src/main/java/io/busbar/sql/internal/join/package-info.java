/**
 * The hash join of one partition, as a task runs it. Start at {@code HashJoinFunction}. It may use
 * {@code rows}, {@code key} and {@code memory}.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.join;
