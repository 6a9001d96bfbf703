/**
 * Lock-free ring buffers in shared memory, between the ranks of one host. Start at {@code
 * ShmRingBuffer}, which has the layout.
 *
 * <p>It uses only {@code io.busbar.memory}.
 */
package io.busbar.collectives.internal.shm;
