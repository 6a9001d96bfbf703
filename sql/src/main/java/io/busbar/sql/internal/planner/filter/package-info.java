/**
 * Plans runtime filters: which exchanges collect keys, where rows are dropped, and which stages
 * wait. Start at {@code RuntimeFilterPlanner}. It may use the planner's shared packages and the
 * plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.filter;
