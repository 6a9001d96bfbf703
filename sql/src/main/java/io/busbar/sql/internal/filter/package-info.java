/**
 * Collects a join's keys, builds a runtime filter of them and applies it. Start at {@code
 * RuntimeFilterSource}. It may use {@code rows}, {@code sketch}, {@code key}, {@code memory} and
 * the settings.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.filter;
