package io.busbar.transport.internal;

/**
 * Sixteen bytes of user data in a message's header, by which the receiver can check what it was
 * sent.
 */
public record MessageLabel(long first, long second) {
  public static final MessageLabel NONE = new MessageLabel(0, 0);
}
