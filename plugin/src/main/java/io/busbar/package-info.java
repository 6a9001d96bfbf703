/**
 * Busbar's entry point, {@link io.busbar.BusbarPlugin}, which users name in {@code spark.plugins}.
 * It is public API, and only delegates to {@code io.busbar.plugin.internal}.
 */
package io.busbar;
