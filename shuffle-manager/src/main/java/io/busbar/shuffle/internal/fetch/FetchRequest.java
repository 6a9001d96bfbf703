package io.busbar.shuffle.internal.fetch;

import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * Requests from a peer as many of the listed ranges as fit in one reply. It names blocks, never
 * file paths. The byte offsets of its big-endian fields are:
 *
 * <pre>
 *  0  shuffle    4  most bytes in the reply    8  the codec that suits the reader's link
 * 12  bytes to skip in the first range
 * 20  for each range: map id (8), first partition (4), end partition (4)
 * </pre>
 */
record FetchRequest(int shuffleId, int replyBytes, WireCodec codec, long skip, List<Item> items) {
  static final int SERVICE = 1;
  static final String PURPOSE = "shuffle";

  private static final int FIXED_BYTES = 20;
  private static final int ITEM_BYTES = 16;
  static final int MIN_REPLY_BYTES = 1024;
  static final int MAX_ITEMS = (Transport.MAX_REQUEST_BYTES - FIXED_BYTES) / ITEM_BYTES;

  record Item(long mapId, int first, int end) {}

  byte[] encode() {
    ByteBuffer out = ByteBuffer.allocate(FIXED_BYTES + ITEM_BYTES * items.size());
    out.putInt(shuffleId).putInt(replyBytes).putInt(codec.code()).putLong(skip);
    items.forEach(item -> out.putLong(item.mapId).putInt(item.first).putInt(item.end));
    return out.array();
  }

  static FetchRequest decode(byte[] bytes) throws IOException {
    if (bytes.length <= FIXED_BYTES || (bytes.length - FIXED_BYTES) % ITEM_BYTES != 0) {
      throw new IOException("A fetch request cannot have " + bytes.length + " bytes.");
    }
    ByteBuffer in = ByteBuffer.wrap(bytes);
    var request =
        new FetchRequest(
            in.getInt(), in.getInt(), WireCodec.of(in.getInt()), in.getLong(), new ArrayList<>());
    if (request.skip < 0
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
