/**
 * Lets Java classes act as Spark's Scala case classes, and hides the differences between Scala
 * versions and between Spark releases. Start at {@code BusbarExec}, the base of all plan nodes. It
 * may use {@code rows}, and no other planner package.
 */
package io.busbar.sql.internal.planner.compat;
