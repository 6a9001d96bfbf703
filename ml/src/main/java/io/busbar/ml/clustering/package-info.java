/**
 * A drop-in replacement for MLlib's k-means, {@link io.busbar.ml.clustering.KMeans}. It trains with
 * the shared code in {@code io.busbar.ml.internal}.
 */
package io.busbar.ml.clustering;
