/**
 * Removes the sort before a round-robin exchange whose input has a repeatable order. Start at
 * {@code RoundRobinRule}. It may use the planner's shared packages and the plain ones, and no other
 * rule.
 */
package io.busbar.sql.internal.planner.roundrobin;
