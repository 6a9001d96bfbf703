/**
 * The 64-bit hash of a row's key, which all operators share. Start at {@code KeyHash}. It uses only
 * Catalyst's expressions and types.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.key;
