package io.busbar.sql.internal.planner.analysis;

import org.apache.spark.sql.execution.SparkPlan;

/**
 * A rule's wish that one side of a join starts only when the other has finished.
 *
 * @param exchange the exchange that should wait
 * @param source the exchange or query stage that it waits for
 */
public record JoinWait(SparkPlan join, SparkPlan exchange, SparkPlan source) {}
