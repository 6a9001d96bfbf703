package io.busbar.transport.internal;

/** Sixteen bytes that travel beside a message, for the receiver to check what it was sent. */
public record MessageLabel(long first, long second) {
  public static final MessageLabel NONE = new MessageLabel(0, 0);
}
