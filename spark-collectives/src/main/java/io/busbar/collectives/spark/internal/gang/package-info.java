/**
 * Gang scheduling of ordinary tasks, for dynamic allocation, where Spark refuses barrier stages.
 * Start at {@code Gang}, which has the states.
 *
 * <p>It may use {@code config}, the plugin, and through {@code SchedulerInternals} Spark's
 * scheduler.
 */
package io.busbar.collectives.spark.internal.gang;
