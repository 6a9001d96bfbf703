/**
 * Element-wise reduction on the CPU, with the same results as the kernels in reduce.cu. Start with
 * {@link io.busbar.memory.internal.reduction.HostReduction}. This package uses {@code memory} and
 * {@code memory.internal}.
 */
package io.busbar.memory.internal.reduction;
