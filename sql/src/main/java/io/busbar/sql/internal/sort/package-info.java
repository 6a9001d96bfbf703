/**
 * The sorter that all operators share. Start at {@code ExternalSorter}, which sorts in memory with
 * {@code KeyRadixSort} and merges its spilled runs with a {@code LoserTree}. It may use {@code
 * key}, {@code memory} and {@code rows}.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.sort;
