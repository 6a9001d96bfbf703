/**
 * Shuffles cuDF tables from GPU to GPU. The rows stay in device memory, and Spark's shuffle carries
 * only records that say where they are. If the shuffle is durable or encrypted, the records carry
 * the rows.
 *
 * <p>Start with {@code TableWriter}, then {@code TableReader}. May use cuDF and the rest of the
 * shuffle.
 */
package io.busbar.shuffle.internal.table;
