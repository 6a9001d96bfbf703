/**
 * Lets one rank's kernel work on the buffers of other ranks that share its GPU, through CUDA IPC or
 * shared segments. Start at {@code GpuLease}.
 *
 * <p>It may use {@code data} and memory.
 */
package io.busbar.collectives.internal.sharedgpu;
