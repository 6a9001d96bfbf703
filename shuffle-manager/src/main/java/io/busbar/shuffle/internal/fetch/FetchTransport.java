package io.busbar.shuffle.internal.fetch;

import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.List;
import java.util.function.BooleanSupplier;

/** How a reader's requests travel, and the clock by which it waits: the transport, or a model. */
interface FetchTransport {
  /** A request on its way. */
  interface Call {
    /** Returns the reply, which the caller closes. Valid once the call has ended. */
    FetchReply take() throws IOException;

    /** Gives the call up if it has not ended. A late reply is then dropped. */
    void close();
  }

  /**
   * Asks for the first range from {@code skip} on, and for as many more as fit the reply.
   *
   * @param onEnd runs at least once, on any thread, when the call has a reply or has failed
   */
  Call send(Peer peer, List<FetchRequest.Item> items, long skip, int replyBytes, Runnable onEnd);

  /** Waits a while, or until the end of a call has made a condition true. */
  void await(BooleanSupplier condition, long nanos);

  long nanoTime();
}
