/**
 * Training on a GPU: uploading and caching rows, and the passes of linear models, PCA and k-means.
 * The kernels are in {@code src/main/cuda}. Start with {@code TaskGpu}, which falls back to the CPU
 * on any failure of the GPU, and then {@code DeviceRows}.
 *
 * <p>It may use {@code data}, Busbar's GPU memory, and the executor's runtime.
 */
package io.busbar.ml.internal.device;
