package io.busbar.transport.internal;

import io.busbar.memory.internal.cuda.Gpu;

/** The receive of one message. Its methods are valid once it is done. */
public interface IncomingMessage extends Transfer {
  /** Returns the message's length, or -1 if none has come. */
  long length();

  /** Returns the message's label, also where the message did not fit. */
  MessageLabel label();

  /** Compares labels without making garbage. */
  boolean hasLabel(MessageLabel label);

  /** Returns where the bytes are: with the sender, until {@link #release}, if they are borrowed. */
  long address();

  /** Lets a GPU copy from {@link #address} by itself, if it can. */
  void pinFor(Gpu gpu);
}
