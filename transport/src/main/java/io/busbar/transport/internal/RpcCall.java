package io.busbar.transport.internal;

import java.io.IOException;

/** A request that awaits its reply. It fails if the connection that it was sent over breaks. */
public interface RpcCall extends Transfer, AutoCloseable {
  /** Notified once when a call has ended, on any thread and with no lock held. */
  interface Listener {
    Listener NONE = (label, replyBytes) -> {};

    /** Receives {@link MessageLabel#NONE} and 0 if the call has failed. */
    void onEnd(MessageLabel label, int replyBytes);
  }

  /**
   * Returns the reply, which the caller closes, or throws the call's failure. Call it once, after
   * the call is done.
   */
  RpcReply take() throws IOException;

  /** Cancels the call, unless its reply has been taken. A late reply is then dropped. */
  @Override
  void close();
}
