/**
 * The data structures for rows that operators share: {@code RowStore} holds rows, and {@code
 * RowHashTable} finds them by key. It may use {@code key} and {@code memory}.
 *
 * <p>Like all packages outside {@code planner}, it must not use {@code SparkPlan}, Scala's {@code
 * Seq} or any planner class.
 */
package io.busbar.sql.internal.rows;
