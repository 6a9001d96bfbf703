/**
 * Skips a partial aggregate until its keys repeat. Start at {@code SkipPartialAggregateRule}. It
 * may use the planner's shared packages and the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.aggregate;
