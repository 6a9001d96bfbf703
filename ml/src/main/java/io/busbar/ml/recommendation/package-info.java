/**
 * A drop-in replacement for MLlib's alternating least squares, {@link
 * io.busbar.ml.recommendation.ALS}. It trains with {@code io.busbar.ml.internal.als}.
 */
package io.busbar.ml.recommendation;
