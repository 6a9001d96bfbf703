/**
 * The driver's knowledge of where map outputs are, and its decisions on what to copy where. It
 * keeps one entry for each map task, and none for a block.
 *
 * <p>Start with {@code CopyPlanner}, which takes reports from executors and sends them {@code
 * Order}s. May use {@code store} and the transport, but not Spark, so that tests can simulate a
 * large cluster.
 */
package io.busbar.shuffle.internal.placement;
