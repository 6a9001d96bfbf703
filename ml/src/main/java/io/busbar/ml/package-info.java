/**
 * Drop-in replacements for MLlib's estimators. The subpackages mirror those of {@code
 * org.apache.spark.ml}, so a job switches by changing an import. Each estimator extends MLlib's,
 * trains in one barrier stage, and returns MLlib's own model.
 *
 * <p>This package itself has only {@link io.busbar.ml.ConnectBackend}, for Spark Connect servers.
 */
package io.busbar.ml;
