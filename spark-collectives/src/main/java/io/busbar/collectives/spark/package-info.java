/**
 * Collectives in Spark jobs. Start at {@link io.busbar.collectives.spark.BarrierCollectives}, which
 * gives each task of a stage a communicator.
 *
 * <p>This is public API. It uses the collectives, the plugin and Spark's core.
 */
package io.busbar.collectives.spark;
