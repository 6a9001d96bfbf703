/**
 * Accounts for the memory that operators take from Spark's task memory manager. It uses the
 * plugin's settings.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.memory;
