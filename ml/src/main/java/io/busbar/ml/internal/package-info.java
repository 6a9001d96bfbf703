/**
 * What all estimators share on the driver: reading the input, falling back to MLlib, saving, and
 * the settings. Start with {@code Fit}.
 *
 * <p>A package may use only those on the lines below its own:
 *
 * <pre>
 * tree, als    the tree estimators; ALS
 * (this one)   one call of fit
 * solver       optimizers and other sequential algorithms
 * pass         sums over the rows, for linear models, PCA and k-means
 * loop         runs a solver's passes on the ranks
 * rank         one rank's input, memory and helpers
 * stage        launches, pauses and retries the barrier stage
 * device       rows and passes on a GPU
 * data         blocks of rows
 * compat       differences between Spark releases
 * </pre>
 */
package io.busbar.ml.internal;
