package io.busbar.transport.internal;

import io.busbar.memory.internal.cuda.Gpu;

/** A posted receive of one message. Its methods are valid once it is done. */
public interface IncomingMessage extends Transfer {
  /** Returns the message's length, or -1 if no message has arrived. */
  long length();

  /** Returns the message's label, even if the message was too large for the receive. */
  MessageLabel label();

  /** Compares the label without allocating an object. */
  boolean hasLabel(MessageLabel label);

  /**
   * Returns the address of the bytes. For a {@link Mailbox#borrow} that may be in the sender's
   * memory, and is then valid until {@link #release}.
   */
  long address();

  /** Pins borrowed memory if possible, so that a GPU can copy from {@link #address} by DMA. */
  void pinFor(Gpu gpu);
}
