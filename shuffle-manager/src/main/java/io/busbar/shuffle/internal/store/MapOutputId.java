package io.busbar.shuffle.internal.store;

import java.io.Serializable;

/** Names the output of one attempt of a map task. */
public record MapOutputId(int shuffleId, long mapId) implements Serializable {}
