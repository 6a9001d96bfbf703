/**
 * Takes large broadcasts off the driver. Start at {@code BroadcastRule}. It may use the planner's
 * shared packages and the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.broadcast;
