/**
 * The plan node that runs Busbar's sorter and aggregates in place of Spark's operators. Start at
 * {@code ReplacementExec}. The rules in {@code sort} and {@code aggregate} share it. It may use
 * {@code compat}, {@code tree}, {@code analysis} and the plain packages.
 */
package io.busbar.sql.internal.planner.operator;
