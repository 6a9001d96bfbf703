package io.busbar.transport.internal;

import java.io.IOException;

/** A request that waits for its reply. It fails with the connection that it was sent over. */
public interface RpcCall extends Transfer, AutoCloseable {
  /** Hears once that a call has ended, on any thread, with no lock. */
  interface Listener {
    Listener NONE = (label, replyBytes) -> {};

    /** Takes {@link MessageLabel#NONE} and 0 if the call has failed. */
    void onEnd(MessageLabel label, int replyBytes);
  }

  /** Returns the reply, which the caller closes, or throws why there is none. Once, when done. */
  RpcReply take() throws IOException;

  /** Gives the call up, unless its reply has been taken. A late reply is then dropped. */
  @Override
  void close();
}
