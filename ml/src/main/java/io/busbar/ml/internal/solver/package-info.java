/**
 * The sequential algorithms of linear models, PCA and k-means, which follow MLlib's step for step.
 * They see the rows only through {@code TrainingData}. Start with {@code LogisticSolver}, and then
 * {@code Objective} and {@code Minimizer}.
 *
 * <p>It may use {@code pass} and the packages below that, Breeze, and MLlib's local solvers.
 */
package io.busbar.ml.internal.solver;
