package io.busbar.tools.logs;

/**
 * A stage in which one task read far more of a shuffle than the others. Its fields are those of
 * {@code advise --json}.
 *
 * @param label its query or its job, and the user's call site
 * @param share the part of the stage's shuffled rows that this task read
 * @param lostSeconds how much longer it ran than the others did on average
 */
public record SkewedStage(int id, String label, double share, double lostSeconds) {}
