/**
 * Pooled, reference-counted buffers. Start with {@link io.busbar.memory.internal.pool.BufferPool},
 * which divides large slabs into {@link io.busbar.memory.internal.pool.PooledBuffer}s. This package
 * uses {@code memory} and {@code memory.internal}. It reaches a GPU only through the interfaces
 * {@code DeviceAccess} and {@code PageLocker}.
 */
package io.busbar.memory.internal.pool;
