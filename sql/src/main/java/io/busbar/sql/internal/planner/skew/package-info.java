/**
 * Splits the partitions of hot keys over many tasks. Start at {@code SkewRule}. It may use the
 * planner's shared packages, the plain ones, {@code partition} and {@code window}.
 */
package io.busbar.sql.internal.planner.skew;
