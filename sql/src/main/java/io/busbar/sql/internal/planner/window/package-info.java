/**
 * Replaces Spark's window operator where one pass is enough. Start at {@code WindowRule}. It may
 * use the planner's shared packages and the plain ones, and no other rule.
 */
package io.busbar.sql.internal.planner.window;
