/**
 * A {@code treeAggregate} in one stage, which merges results in the executors' memory. Start at
 * {@code TreeAggregation}.
 *
 * <p>It may use {@code stage}, the plugin and the transport.
 */
package io.busbar.collectives.spark.internal.aggregate;
