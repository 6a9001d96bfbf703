package io.busbar.shuffle.internal.fetch;

import io.busbar.transport.internal.MessageLabel;

/**
 * The header of a {@link FetchReply}, packed into the transport's message label.
 *
 * @param status {@link #FOUND}, {@link #MISSING}, {@link #FAILED} or {@link #GROWING}
 * @param codec the code of the body's {@link WireCodec}
 * @param isStream whether the reply came over TCP
 * @param ranges how many ranges the body has
 * @param serverMicros how long the server took to build the reply
 * @param firstRemainingBytes the length of the first range from the requested offset
 */
record ReplyLabel(
    int status,
    int codec,
    boolean isStream,
    int ranges,
    int serverMicros,
    long firstRemainingBytes) {
  static final int FOUND = 0;

  /** The executor does not have the first range. */
  static final int MISSING = 1;

  /** The executor could not read the first range. The body is the reason, in UTF-8. */
  static final int FAILED = 2;

  /** As {@link #FOUND}, but the only range is a whole output, of which more is being written. */
  static final int GROWING = 3;

  static MessageLabel error(int status) {
    return new ReplyLabel(status, 0, false, 0, 0, 0).encode();
  }

  static ReplyLabel decode(MessageLabel label) {
    long bits = label.first();
    return new ReplyLabel(
        (int) bits & 0xf,
        (int) (bits >>> 4) & 0xf,
        (bits & 1 << 8) != 0,
        (int) (bits >>> 16) & 0xffff,
        (int) (bits >>> 32),
        label.second());
  }

  MessageLabel encode() {
    long flags = status | codec << 4 | (isStream ? 1 << 8 : 0);
    return new MessageLabel(
        (long) serverMicros << 32 | (long) ranges << 16 | flags, firstRemainingBytes);
  }
}
