package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.transport.internal.Peer;
import java.util.ArrayDeque;
import java.util.List;

/** Another executor, as one reader sees it. Its {@link FetchWindow} keeps the fields. */
final class FetchPeer {
  final String executorId;
  final Peer peer;

  /** The ranges that no request names now. */
  final ArrayDeque<BlockRange> unrequested;

  /** The room of the replies that it owes. */
  long inFlightBytes;

  /** Whether it is in the window's round of sources to ask. */
  boolean isQueued;

  /**
   * Its ranges that have failed, and that the reader has not come to. It is not asked till then.
   */
  int failedRanges;

  /** Whether Spark's client fetches the rest of its ranges. */
  boolean abandoned;

  FetchPeer(Peer peer, List<BlockRange> ranges) {
    this.executorId = ranges.get(0).location().executorId();
    this.peer = peer;
    this.unrequested = new ArrayDeque<>(ranges);
  }
}
