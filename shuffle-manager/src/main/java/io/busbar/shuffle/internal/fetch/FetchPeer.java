package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import io.busbar.transport.internal.Peer;
import java.util.ArrayDeque;
import java.util.List;

/**
 * One reader's state for one remote executor. The reader's {@link FetchWindow} updates the fields.
 */
final class FetchPeer {
  final String executorId;
  final Peer peer;

  /** All the ranges that were routed to it. */
  final List<BlockRange> ranges;

  /** The ranges that are in no request at present. */
  final ArrayDeque<BlockRange> unrequested;

  /** The total size reserved for the replies that are in flight from this peer. */
  long inFlightBytes;

  /** Whether this peer is in the window's round-robin queue. */
  boolean isQueued;

  /**
   * How many of its ranges have failed and are not yet handled by the reader. While there are any,
   * no new range is requested from this peer.
   */
  int failedRanges;

  /** Whether the rest of its ranges are fetched from elsewhere. */
  boolean abandoned;

  FetchPeer(String executorId, Peer peer, List<BlockRange> ranges) {
    this.executorId = executorId;
    this.ranges = ranges;
    this.peer = peer;
    this.unrequested = new ArrayDeque<>(ranges);
  }
}
