/**
 * {@code busbar compare}: runs a user's job with and without Busbar, and compares rows and times.
 * Start at {@link io.busbar.tools.compare.ComparisonRunner}. It may use {@code cli}, {@code
 * launch}, {@code logs}, and those types of {@code io.busbar.sql.internal.compare} that need no
 * Spark.
 */
package io.busbar.tools.compare;
