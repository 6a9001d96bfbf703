/**
 * Connects the {@code CopyPlanner} to Spark's driver: to its scheduler, its map output tracker, its
 * dynamic allocation, and the executors' messages. Start with {@code CopyService}.
 *
 * <p>May use {@code placement}, {@code storage}, {@code store} and {@code format}, the plugin
 * module and Spark.
 */
package io.busbar.shuffle.internal.driver;
