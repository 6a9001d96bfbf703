package io.busbar.collectives.internal.engine;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/** The part of a step that moves as one message, and how far it has got. The engine reuses it. */
final class Chunk {
  /** When the engine finishes a chunk, among the chunks of a round that have the same number. */
  enum Phase {
    /** Its channel moves bytes only while both ranks poll it. */
    POLLED,
    REMOTE_RECEIVE,
    REMOTE_SEND
  }

  /** Differs among the chunks in flight, and is small, so a channel can keep state by it. */
  final int index;

  /**
   * Whether the receiver may read the bytes in the sender's memory, which delays the send's end.
   */
  boolean mayBorrow;

  /** What a reduction on the host divides its results by. */
  int divisor;

  private Phase phase = Phase.POLLED;
  private @Nullable Channel channel;
  private long start;
  private long limit;
  private long position;
  private long end;
  private boolean pending;

  Chunk(int index) {
    this.index = index;
  }

  /** Takes byte offsets within the step's range. A chunk that is not pending is left out. */
  void reset(long from, long to, boolean isPending) {
    start = from;
    limit = to;
    position = from;
    end = to;
    pending = isPending;
    divisor = 1;
  }

  void assign(Channel carrier, Phase finishedIn) {
    channel = carrier;
    phase = finishedIn;
  }

  Channel channel() {
    return requireNonNull(channel);
  }

  /** Keeps the chunk from advancing past a position, until the next call. */
  void holdAt(long maxPosition) {
    limit = Math.min(end, maxPosition);
  }

  void advance(long bytes) {
    position += bytes;
    pending = position < end;
  }

  /** Returns the offset of the next byte to move, within the step's range. */
  long position() {
    return position;
  }

  long remaining() {
    return end - position;
  }

  /** Returns how many of the remaining bytes may move now. */
  long allowed() {
    return limit - position;
  }

  long moved() {
    return position - start;
  }

  boolean isPendingIn(Phase current) {
    return pending && phase == current;
  }

  boolean isPending() {
    return pending;
  }
}
