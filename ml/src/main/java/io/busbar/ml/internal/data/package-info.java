/**
 * A fit's input as blocks of rows: validating and packing them, summarizing them, and shifting
 * columns that are far from zero. Start with {@code RowBlock} and {@code BlockReader}. Here and in
 * the packages above, <i>width</i> is the number of features.
 *
 * <p>It uses Spark, and none of the estimators' other packages.
 */
package io.busbar.ml.internal.data;
