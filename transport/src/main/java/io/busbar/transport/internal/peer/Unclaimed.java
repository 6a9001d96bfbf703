package io.busbar.transport.internal.peer;

import io.busbar.transport.internal.link.Header;
import io.busbar.transport.internal.link.Link;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** A message that came before its receive. It has either its bytes or an offer of them. */
public final class Unclaimed {
  /** Keeps the objects and their bounce buffers for later messages. Guarded by the shard's lock. */
  public static final class Spares {
    private static final int MAX_BYTES = 2 * CreditBudget.MAX_WINDOW_BYTES;

    private final ArrayDeque<Unclaimed> spares = new ArrayDeque<>();
    private int bytes;

    Unclaimed take(Credit from) {
      Unclaimed message = spares.pollLast();
      if (message == null) {
        return new Unclaimed(from);
      }
      bytes -= message.cost();
      message.from = from;
      return message;
    }

    void give(Unclaimed message) {
      if (bytes + message.cost() <= MAX_BYTES) {
        bytes += message.cost();
        spares.add(message);
      }
    }
  }

  private final Header header = new Header();
  private Credit from;
  private Link.@Nullable Offer offer;
  private ByteBuffer bounce = ByteBuffer.allocate(0);

  private Unclaimed(Credit from) {
    this.from = from;
  }

  /** Keeps a message. It is kept even if this throws, because its sender has gone past a cap. */
  void hold(Header message, @Nullable ByteBuffer payload, Link.@Nullable Offer newOffer)
      throws IOException {
    header.set(message);
    offer = newOffer;
    if (payload != null) {
      // A much larger buffer would let a window of small messages hold many times its size.
      int room = bounce.capacity();
      if (room < payload.remaining()
          || room > 2 * payload.remaining() + Credit.MESSAGE_COST_BYTES) {
        bounce = ByteBuffer.allocate(payload.remaining());
      }
      bounce.clear().put(payload).flip();
    }
    from.hold(header);
  }

  boolean isFor(Receive receive) {
    return receive.wants(header);
  }

  void handTo(Receive receive) {
    from.unhold(header);
    receive.match(from, header, offer == null ? bounce : null, offer);
    offer = null;
  }

  void drop() {
    from.unhold(header);
    from.drop(header, offer);
  }

  private int cost() {
    return bounce.capacity() + Credit.MESSAGE_COST_BYTES;
  }
}
