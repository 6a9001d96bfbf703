package io.busbar.shuffle.internal.fetch;

/** The map tasks and partitions that a reader wants. Each end is exclusive. */
public record BlockSelection(
    int startMapIndex, int endMapIndex, int startPartition, int endPartition) {}
