/**
 * Replaces sort-merge joins with hash joins where the measured fan-out is low. Start at {@code
 * HashJoinRule}. It may use the planner's shared packages and the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.join;
