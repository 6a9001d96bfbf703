package io.busbar.transport.internal;

/** Sixteen bytes that travel beside a message, for the receiver to check what it was sent. */
public record Label(long first, long second) {
  public static final Label NONE = new Label(0, 0);
}
