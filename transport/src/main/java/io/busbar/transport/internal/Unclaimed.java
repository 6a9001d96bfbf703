package io.busbar.transport.internal;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** A message that came before its receive. It has either its bytes or an offer of them. */
final class Unclaimed {
  /** Keeps the objects and their bounce buffers for later messages. Needs the transport's lock. */
  static final class Spares {
    private static final int MAX_BYTES = 2 * Route.EAGER_WINDOW_BYTES;

    private final ArrayDeque<Unclaimed> spares = new ArrayDeque<>();
    private int bytes;

    Unclaimed hold(
        Route from, Header header, @Nullable ByteBuffer payload, Link.@Nullable Offer offer) {
      Unclaimed message = spares.pollLast();
      if (message == null) {
        message = new Unclaimed(from);
      } else {
        bytes -= message.cost();
      }
      message.route = from;
      message.header.set(header);
      message.offer = offer;
      if (payload != null) {
        // A much larger buffer would let a window of small messages hold many times its size.
        int room = message.bounce.capacity();
        if (room < payload.remaining()
            || room > 2 * payload.remaining() + Route.MESSAGE_COST_BYTES) {
          message.bounce = ByteBuffer.allocate(payload.remaining());
        }
        message.bounce.clear().put(payload).flip();
      }
      return message;
    }

    void reuse(Unclaimed message) {
      message.offer = null;
      if (bytes + message.cost() <= MAX_BYTES) {
        bytes += message.cost();
        spares.add(message);
      }
    }
  }

  final Header header = new Header();
  Route route;
  Link.@Nullable Offer offer;
  private ByteBuffer bounce = ByteBuffer.allocate(0);

  private Unclaimed(Route route) {
    this.route = route;
  }

  @Nullable ByteBuffer payload() {
    return offer == null ? bounce : null;
  }

  private int cost() {
    return bounce.capacity() + Route.MESSAGE_COST_BYTES;
  }
}
