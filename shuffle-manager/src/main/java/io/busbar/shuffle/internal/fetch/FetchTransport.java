package io.busbar.shuffle.internal.fetch;

import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * Sends a reader's requests, and supplies the clock by which it waits. Tests replace it with a
 * simulated network.
 */
interface FetchTransport {
  /** A request in flight. */
  interface Call {
    /** Returns the reply, which the caller closes. Valid once the call has ended. */
    FetchReply take() throws IOException;

    /** Cancels the call if it has not ended. A late reply is then dropped. */
    void close();
  }

  /**
   * Requests the first range from offset {@code skip}, and as many more as fit in the reply.
   *
   * @param onEnd runs at least once, on any thread, when the call has a reply or has failed
   */
  Call send(Peer peer, List<FetchRequest.Item> items, long skip, int replyBytes, Runnable onEnd);

  /** Waits up to {@code nanos}, or until the end of a call has made the condition true. */
  void await(BooleanSupplier condition, long nanos);

  long nanoTime();
}
