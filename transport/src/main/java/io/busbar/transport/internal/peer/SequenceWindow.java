package io.busbar.transport.internal.peer;

import java.io.IOException;
import java.util.BitSet;

/**
 * Detects duplicate messages. It accepts each sequence number once, in any order, within a sliding
 * window. The numbers wrap around.
 */
public final class SequenceWindow {
  public static final int SIZE = 1 << 13;

  /** The numbers after {@code next} that have arrived, indexed modulo {@link #SIZE}. */
  private final BitSet early = new BitSet();

  private int next;

  public SequenceWindow(int first) {
    next = first;
  }

  public void accept(int sequence) throws IOException {
    int ahead = sequence - next;
    if (ahead >= SIZE || ahead < -SIZE) {
      throw new IOException(
          "Message " + sequence + " is outside the window that starts at " + next + ".");
    }
    if (ahead < 0 || early.get(sequence & (SIZE - 1))) {
      throw new IOException("Message " + sequence + " is a duplicate.");
    }
    if (ahead > 0) {
      early.set(sequence & (SIZE - 1));
      return;
    }
    for (next++; early.get(next & (SIZE - 1)); next++) {
      early.clear(next & (SIZE - 1));
    }
  }
}
