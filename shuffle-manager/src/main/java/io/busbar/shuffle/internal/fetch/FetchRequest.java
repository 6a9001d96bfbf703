package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.Pool;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Asks a peer for as many of some ranges as fit one reply. It names blocks, never paths.
 *
 * <pre>
 *  0  mailbox for the reply
 *  8  shuffle                12  most bytes in the reply
 * 16  bytes to skip in the first range
 * 24  for each range: map id (8), first partition (4), end partition (4)
 * </pre>
 */
record FetchRequest(long replyMailbox, int shuffleId, int replyBytes, long skip, List<Item> items) {
  static final long SERVICE = 1;
  static final String PURPOSE = "shuffle";

  private static final int FIXED_BYTES = 24;
  private static final int ITEM_BYTES = 16;
  private static final int MIN_REPLY_BYTES = 1024;
  static final int MAX_ITEMS = (Transport.MAX_REQUEST_BYTES - FIXED_BYTES) / ITEM_BYTES;

  record Item(long mapId, int first, int end) {}

  /** Returns a buffer that the caller closes. */
  PooledBuffer encode(Pool pool) {
    PooledBuffer buffer = pool.allocate(FIXED_BYTES + (long) ITEM_BYTES * items.size());
    ByteBuffer out = buffer.view(0, (int) buffer.length());
    out.putLong(replyMailbox).putInt(shuffleId).putInt(replyBytes).putLong(skip);
    items.forEach(item -> out.putLong(item.mapId).putInt(item.first).putInt(item.end));
    return buffer;
  }

  static FetchRequest decode(byte[] bytes) throws IOException {
    if (bytes.length <= FIXED_BYTES || (bytes.length - FIXED_BYTES) % ITEM_BYTES != 0) {
      throw new IOException("A fetch request cannot have " + bytes.length + " bytes.");
    }
    ByteBuffer in = ByteBuffer.wrap(bytes);
    var request =
        new FetchRequest(in.getLong(), in.getInt(), in.getInt(), in.getLong(), new ArrayList<>());
    if (request.replyMailbox < Transport.SERVICE_IDS
        || request.skip < 0
        || request.replyBytes < MIN_REPLY_BYTES
        || request.replyBytes > FetchLimits.MAX_REPLY_BYTES) {
      throw new IOException("A fetch request is damaged: " + request);
    }
    while (in.hasRemaining()) {
      request.items.add(new Item(in.getLong(), in.getInt(), in.getInt()));
    }
    return request;
  }
}
