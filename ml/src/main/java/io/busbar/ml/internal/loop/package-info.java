/**
 * The training loop of linear models, PCA and k-means. A {@code Solver} is sequential code that
 * asks {@code TrainingData} for the sum of a {@code Pass} over all rows. It runs on rank 0, which
 * broadcasts each point and reduces the sums, or else on the driver. Start with {@code
 * SolverRunner}, and then {@code SolverTask}.
 *
 * <p>It may use {@code rank}, {@code stage}, {@code device} and {@code data}.
 */
package io.busbar.ml.internal.loop;
