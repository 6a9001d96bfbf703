/**
 * A drop-in replacement for MLlib's principal component analysis, {@link io.busbar.ml.feature.PCA}.
 * It trains with the shared code in {@code io.busbar.ml.internal}.
 */
package io.busbar.ml.feature;
