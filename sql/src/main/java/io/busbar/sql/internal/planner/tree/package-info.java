/**
 * Helpers that search, rewrite and build Catalyst's plans and expressions. They make no decisions.
 * Start at {@code Plans}. It may use {@code compat} and {@code key}.
 */
package io.busbar.sql.internal.planner.tree;
