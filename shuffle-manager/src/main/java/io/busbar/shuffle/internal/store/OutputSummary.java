package io.busbar.shuffle.internal.store;

import java.io.Serializable;

/**
 * What is needed to copy a map output.
 *
 * @param bytes the size of its blocks; an upper bound while it is being written
 */
public record OutputSummary(MapOutputId id, int partitions, long bytes) implements Serializable {}
