/**
 * Arithmetic on Spark's decimals in 64 and 128 bits, which generated code calls: {@code
 * LongDecimals} and {@code DecimalSums}. It uses only Spark's types.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.decimal;
