/**
 * Replaces Spark's sort. Start at {@code SortRule}. It may use the planner's shared packages and
 * the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.sort;
