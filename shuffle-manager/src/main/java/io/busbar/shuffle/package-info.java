/**
 * The shuffle's public API: {@link io.busbar.shuffle.BusbarShuffleManager}, which users name in
 * {@code spark.shuffle.manager}, and {@link io.busbar.shuffle.TableShuffle} for cuDF tables.
 *
 * <p>The comment of {@code io.busbar.shuffle.internal} follows a row from the map task to the
 * reduce task. May use the plugin module and those below it, and Spark.
 */
package io.busbar.shuffle;
