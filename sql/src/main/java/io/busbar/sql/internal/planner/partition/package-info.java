/**
 * The rules that change which partitions of a shuffle a stage reads: {@code PartitionAtATimeRule},
 * and {@code RangeSampleRule} for the sample behind a range shuffle. It may use the planner's
 * shared packages and the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.partition;
