/**
 * Decision trees, random forests and gradient boosting, by histograms. {@code TreeFit} is the
 * driver's side. On each rank, {@code Quantiles} finds the thresholds, {@code BinnedRows} holds the
 * rows as bins, and {@code TreeGrower} splits groups of nodes with the help of {@code SplitSearch}.
 * Start with {@code TreeGrower}.
 *
 * <p>It may use {@code Fit}, {@code rank} and the packages below that.
 */
package io.busbar.ml.internal.tree;
