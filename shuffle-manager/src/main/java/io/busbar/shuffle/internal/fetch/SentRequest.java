package io.busbar.shuffle.internal.fetch;

import io.busbar.shuffle.internal.format.BlockRange;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A request of a {@link FetchWindow}, which keeps its fields. It is first owed, then has a reply or
 * a failure, and holds its room in the window until the last of its ranges lets go of it.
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

  /** Null once the request is no longer owed. */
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

  /** Returns where the first range goes on, if it does not fit the reply. */
  long endOffset() {
    return skip + replyBytes - FetchReply.ENTRY_BYTES;
  }
}
