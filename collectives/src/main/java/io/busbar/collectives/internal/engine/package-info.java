/**
 * Runs a schedule over channels: shared memory, one-sided writes or messages. Start at {@code
 * ScheduleEngine} and {@code Channel}.
 *
 * <p>It may use {@code schedule}, {@code group}, {@code data}, {@code shm} and the transport.
 */
package io.busbar.collectives.internal.engine;
