package io.busbar.transport.internal.peer;

import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** A message that came before its receive. It has either its bytes or an offer of them. */
public final class UnexpectedMessage {
  /** Keeps the objects and their bounce buffers for later messages. Guarded by the shard's lock. */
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

  /** Keeps a message. It is kept even if this throws, because its sender has gone past a cap. */
  void hold(MessageHeader message, @Nullable ByteBuffer payload, Link.@Nullable Offer newOffer)
      throws IOException {
    header.set(message);
    offer = newOffer;
    if (payload != null) {
      // A much larger buffer would let a window of small messages hold many times its size.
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
    from.unhold(header);
    receive.match(from, header, offer == null ? bounce : null, offer);
    offer = null;
  }

  void drop() {
    from.unhold(header);
    from.drop(header, offer);
  }

  private int cost() {
    return bounce.capacity() + CreditFlowControl.MESSAGE_COST_BYTES;
  }
}
