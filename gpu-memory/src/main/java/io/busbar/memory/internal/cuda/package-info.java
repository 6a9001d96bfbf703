/**
 * CUDA: memory pools, streams, events and kernels, on the driver API. Start with {@link
 * io.busbar.memory.internal.cuda.Gpu}. Driver calls go through {@link
 * io.busbar.memory.internal.cuda.CudaDriver}, so that tests can run on a fake. This package may use
 * all others in this module.
 */
package io.busbar.memory.internal.cuda;
