/**
 * What tasks use of Spark's internals that differ between releases. The planner has a {@code
 * compat} of its own.
 */
package io.busbar.sql.internal.compat;
