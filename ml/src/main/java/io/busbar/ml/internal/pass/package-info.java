/**
 * The passes over the rows that linear models, PCA and k-means need: moments, the Gramian, losses
 * with their gradients, and clusters. Each has its CPU code here, and calls {@code device} for the
 * GPU. Start with {@code LossPass}.
 *
 * <p>It may use {@code loop}, {@code rank}, {@code device} and {@code data}.
 */
package io.busbar.ml.internal.pass;
