/**
 * The operators that work on groups of rows: {@code HashAggregator}, {@code ObjectAggregator} and
 * {@code TopRows}. Start at {@code GroupTable}, in which they keep their groups. It may use {@code
 * sort}, {@code sketch} and the packages below those.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.aggregate;
