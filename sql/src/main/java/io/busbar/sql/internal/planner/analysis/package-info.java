/**
 * Decides what a rule may change without changing a query's result. Start at {@code
 * RequirementAnalysis}, which says what the consumers of each node can observe. It builds on {@code
 * Hazard} and on the table of {@code KnownClasses}. It may use {@code tree}, {@code compat} and
 * {@code key}, and no rule.
 */
package io.busbar.sql.internal.planner.analysis;
