/**
 * The rules of {@code busbar compare}, which hash results and stop or discard writes. Start at
 * {@code CompareRules}. It may use the planner's shared packages and the plain ones, and no other
 * rule.
 */
package io.busbar.sql.internal.planner.compare;
