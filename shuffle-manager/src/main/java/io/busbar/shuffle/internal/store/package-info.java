/**
 * Holds an executor's map output: in memory outside the heap up to a limit, and in files beyond it.
 * Output is <em>durable</em> if it is also in Spark's own data and index files, so that it can
 * outlive the executor.
 *
 * <p>Start with {@code ShuffleStore}. Writers fill a {@code PendingOutput}, and readers open a
 * {@code StoredRange}. May use {@code format}, and the plugin module and those below it.
 */
package io.busbar.shuffle.internal.store;
