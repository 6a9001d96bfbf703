/**
 * The forms of a user's data: arrays, NIO buffers, Busbar's buffers and device memory. Start at
 * {@code Operand}; the engine sees each as {@code Elements}.
 *
 * <p>It may use the public API and memory.
 */
package io.busbar.collectives.internal.data;
