/**
 * What one rank of a fit works with: its share of the cached input, memory that spills to disk, and
 * helpers for collectives. Start with {@code RankProgram}, which every rank runs, and {@code
 * Trainer}, which launches one.
 *
 * <p>It may use {@code stage}, {@code device} and {@code data}.
 */
package io.busbar.ml.internal.rank;
