/**
 * Window functions over sorted rows, in one pass. Start at {@code RunningWindow}. It may use {@code
 * sort} and the packages below that.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.window;
