/**
 * The rules for aggregates and for limits on a rank. {@code AggregateRule} and {@code TopRowsRule}
 * replace Spark's operators, {@code SkipPartialAggregateRule} lets rows go around the partial ones,
 * and {@code DecimalRule} speeds up their decimals. It may use the planner's shared packages and
 * the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.aggregate;
