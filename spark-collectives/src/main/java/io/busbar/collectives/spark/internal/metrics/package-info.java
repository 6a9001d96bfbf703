/**
 * Counts and times the calls, for Spark's metrics, the tab and the timeline file. Start at {@code
 * CollectiveMetrics}.
 *
 * <p>It may use {@code config}, the collectives and the plugin.
 */
package io.busbar.collectives.spark.internal.metrics;
