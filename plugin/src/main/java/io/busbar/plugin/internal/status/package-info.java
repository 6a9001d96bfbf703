/**
 * Collects Busbar's metrics for the UI tab, Spark's metrics system and the event log.
 *
 * <p>In each process, a {@code StatusReporter} sends {@code Report}s to the driver's {@code
 * LiveStatusStore}; start there. The driver derives {@code Activity} from the reports. Event logs
 * name {@code Report} and {@code Activity} by their full class names, so neither may be moved or
 * renamed.
 *
 * <p>May use Spark's core and the {@code compat} package.
 */
package io.busbar.plugin.internal.status;
