package io.busbar.transport.internal;

import java.io.IOException;

/**
 * A TCP connection that its user reads and writes itself, with no thread in between. No method
 * blocks: until the connection stands, nothing can be read or written. It ends with the {@link
 * Mailbox} that it came from. Thread-safe.
 */
public interface PolledSocket {
  /**
   * Reads what has arrived into native memory, and returns how much.
   *
   * @throws IOException if the connection has failed, or has ended and holds no more bytes
   */
  int read(long address, int maxBytes) throws IOException;

  /**
   * Writes as much native memory as the kernel takes at once, and returns how much. The next call
   * must start with the rest of these bytes, since a cipher may have begun on them.
   */
  int write(long address, int maxBytes) throws IOException;
}
