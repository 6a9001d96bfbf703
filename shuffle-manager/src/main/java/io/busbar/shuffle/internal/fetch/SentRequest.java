package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request that a {@link FetchWindow} has sent; the window updates the fields. It is first in
 * flight, and then has a reply or a failure. It occupies space in the window until the last of its
 * ranges releases it.
 */
final class SentRequest {
  final FetchPeer source;

  /** The range that the reply starts with, at {@link #skip}. */
  final RemoteRange first;

  /** The ranges that follow in the reply, as far as they fit whole. */
  final List<BlockRange> others;

  final long skip;
  final int replyBytes;
  final long sentNanos;

  /** Null once the request is no longer in flight. */
  FetchTransport.@Nullable Call call;

  @Nullable FetchReply reply;
  @Nullable IOException failure;
  int references = 1;

  /** Written by the thread that ends the call. */
  volatile long endedNanos;

  SentRequest(
      RemoteRange first, List<BlockRange> others, long skip, int replyBytes, long sentNanos) {
    this.source = first.source;
    this.first = first;
    this.others = others;
    this.skip = skip;
    this.replyBytes = replyBytes;
    this.sentNanos = sentNanos;
  }

  boolean isInFlight() {
    return call != null;
  }

  /** Returns the offset at which the first range continues, if it does not fit in the reply. */
  long endOffset() {
    return skip + replyBytes - FetchReply.ENTRY_BYTES;
  }
}
