/**
 * Everything that faces Spark's planner: rules, strategies and plan nodes. Start at {@code
 * PlannerRules}. Each rewrite has a subpackage: {@code filter}, {@code join}, {@code aggregate} and
 * {@code roundrobin}. They share {@code analysis}, {@code tree} and {@code compat}, and may use the
 * plain packages of the module.
 *
 * <p>The build copies this package tree to {@code io.busbar.sql.internal.scala212}, with {@code
 * Seq} renamed for Scala 2.12. So no class outside the tree may refer to one inside it.
 */
package io.busbar.sql.internal.planner;
