package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.plugin.internal.PeerDirectory;
import io.busbar.plugin.internal.status.Fallbacks;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.transport.internal.Transport;

/**
 * The executor's services and the task's state that one reader needs for its fetches.
 *
 * @param executorId the id of this executor
 * @param killCheck throws if the task has been killed
 */
public record FetchContext(
    int shuffleId,
    String executorId,
    ShuffleStore store,
    Transport transport,
    BufferPool pool,
    PeerDirectory peers,
    OutputLocator locator,
    FetchLimits limits,
    FetchMemory memory,
    WireCodecSelector codecSelector,
    Fallbacks fallbacks,
    ReadMetrics metrics,
    Runnable killCheck) {}
