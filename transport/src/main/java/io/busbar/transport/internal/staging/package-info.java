/**
 * Sends device memory through pinned host chunks when the link has no direct path for it. Start
 * with {@link io.busbar.transport.internal.staging.StagedMessages}. This package uses {@code peer},
 * {@code progress}, {@code link} and gpu-memory's CUDA streams.
 */
package io.busbar.transport.internal.staging;
