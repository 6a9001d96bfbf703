package io.busbar.transport.internal.peer;

import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * A message that arrived before its receive was posted. It holds either a copy of an eager payload
 * or an offer.
 */
public final class UnexpectedMessage {
  /** A free list of these objects and their bounce buffers. Guarded by the shard's lock. */
  public static final class Spares {
    private static final int MAX_BYTES = 2 * CreditBudget.MAX_WINDOW_BYTES;

    private final ArrayDeque<UnexpectedMessage> spares = new ArrayDeque<>();
    private int bytes;

    UnexpectedMessage take(CreditFlowControl from) {
      UnexpectedMessage message = spares.pollLast();
      if (message == null) {
        return new UnexpectedMessage(from);
      }
      bytes -= message.cost();
      message.from = from;
      return message;
    }

    void give(UnexpectedMessage message) {
      if (bytes + message.cost() <= MAX_BYTES) {
        bytes += message.cost();
        spares.add(message);
      }
    }
  }

  private final MessageHeader header = new MessageHeader();
  private CreditFlowControl from;
  private Link.@Nullable Offer offer;
  private ByteBuffer bounce = ByteBuffer.allocate(0);

  private UnexpectedMessage(CreditFlowControl from) {
    this.from = from;
  }

  /**
   * Stores a message. Throws if a cap on unexpected messages is exceeded, but stores it even then.
   */
  void hold(MessageHeader message, @Nullable ByteBuffer payload, Link.@Nullable Offer newOffer)
      throws IOException {
    header.set(message);
    offer = newOffer;
    if (payload != null) {
      // Do not reuse a much larger buffer, or a window of small messages could hold many times its
      // size in memory.
      int room = bounce.capacity();
      if (room < payload.remaining()
          || room > 2 * payload.remaining() + CreditFlowControl.MESSAGE_COST_BYTES) {
        bounce = ByteBuffer.allocate(payload.remaining());
      }
      bounce.clear().put(payload).flip();
    }
    from.hold(header);
  }

  boolean isFor(ReceiveRequest receive) {
    return receive.wants(header);
  }

  void handTo(ReceiveRequest receive) {
    from.release(header);
    receive.match(from, header, offer == null ? bounce : null, offer);
    offer = null;
  }

  void drop() {
    from.release(header);
    from.drop(header, offer);
  }

  private int cost() {
    return bounce.capacity() + CreditFlowControl.MESSAGE_COST_BYTES;
  }
}
