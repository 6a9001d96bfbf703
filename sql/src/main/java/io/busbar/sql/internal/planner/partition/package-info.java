/**
 * The rules that change how many partitions a shuffle has, and which of them a task reads: {@code
 * PartitionCountRule}, {@code TaskMemoryRule}, {@code PartitionAtATimeRule}, and {@code
 * RangeSampleRule} for the sample behind a range shuffle. It may use the planner's shared packages
 * and the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.partition;
