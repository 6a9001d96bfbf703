package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.plugin.internal.PeerDirectory;
import io.busbar.plugin.internal.status.Fallbacks;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.transport.internal.Transport;

/**
 * What one reader's fetches need.
 *
 * @param executorId this executor
 * @param killCheck throws if the task has been killed
 */
public record FetchContext(
    int shuffleId,
    String executorId,
    ShuffleStore store,
    Transport transport,
    BufferPool pool,
    PeerDirectory peers,
    FetchLimits limits,
    FetchMemory memory,
    WireCodecSelector codecSelector,
    Fallbacks fallbacks,
    ReadMetrics metrics,
    Runnable killCheck) {}
