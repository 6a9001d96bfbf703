package io.busbar.sql.internal.planner.compat;

/** Marks those of Busbar's nodes that only drop rows, each by its own columns. */
public interface RowFilter {}
