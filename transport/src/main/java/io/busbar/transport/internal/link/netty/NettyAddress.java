package io.busbar.transport.internal.link.netty;

import io.busbar.transport.internal.link.ProcessLocation;
import org.jspecify.annotations.Nullable;

/**
 * A process's address on the {@link NettyLink}. As text, its parts are separated by spaces.
 *
 * @param offersSockets whether it takes {@link PolledSocket}s
 * @param location null if no peer may map the process's memory
 */
record NettyAddress(
    String host, int port, boolean offersSockets, @Nullable ProcessLocation location) {
  /** Reads what {@link #toString} has written. */
  static NettyAddress parse(String text) {
    String[] parts = text.split(" ", -1);
    return new NettyAddress(
        parts[0],
        Integer.parseInt(parts[1]),
        Boolean.parseBoolean(parts[2]),
        parts.length > 3 ? ProcessLocation.parse(parts[3]) : null);
  }

  @Override
  public String toString() {
    return host + " " + port + " " + offersSockets + (location == null ? "" : " " + location);
  }
}
