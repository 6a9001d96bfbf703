/**
 * Serves the collectives of Python workers, through shared memory. Start at {@code WorkerSession};
 * the other side is the Python package {@code busbar.collectives}.
 *
 * <p>It may use {@code stage}, the collectives and the plugin.
 */
package io.busbar.collectives.spark.internal.python;
