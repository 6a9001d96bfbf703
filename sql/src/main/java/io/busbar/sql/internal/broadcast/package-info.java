/**
 * Broadcast hash tables that the executors build from each other's pieces. Start at {@code
 * BroadcastPieces}. It may use {@code rows} and {@code compat}.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.broadcast;
