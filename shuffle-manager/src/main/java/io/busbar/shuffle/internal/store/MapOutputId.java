package io.busbar.shuffle.internal.store;

/** Names the output of one attempt of a map task. */
public record MapOutputId(int shuffleId, long mapId) {}
