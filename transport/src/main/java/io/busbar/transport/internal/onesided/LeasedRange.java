package io.busbar.transport.internal.onesided;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A range of a reply that stays in the server's memory, where the caller reads it through shared
 * memory or by RDMA. A LEASED message lists such ranges, each encoded as:
 *
 * <pre>
 *  0  position in the reply    4  length
 *  8  shared segment, or 0 for memory that is read by RDMA
 * 16  offset in the segment, or else address
 * 24  generation                   28  length of the key
 * 32  the RDMA remote key
 * </pre>
 */
@SuppressWarnings("ArrayRecordComponent") // Ranges are never compared.
public record LeasedRange(
    int position, int length, long segment, long offset, int generation, byte[] key) {
  private static final int FIXED_BYTES = 32;

  public boolean isMapped() {
    return segment != 0;
  }

  public int encodedBytes() {
    return FIXED_BYTES + key.length;
  }

  public static byte[] encode(List<LeasedRange> ranges) {
    ByteBuffer out = ByteBuffer.allocate(ranges.stream().mapToInt(LeasedRange::encodedBytes).sum());
    for (LeasedRange range : ranges) {
      out.putInt(range.position).putInt(range.length).putLong(range.segment).putLong(range.offset);
      out.putInt(range.generation).putInt(range.key.length).put(range.key);
    }
    return out.array();
  }

  /** Reads ranges, which must lie in order within a reply of that length. */
  public static List<LeasedRange> decode(ByteBuffer payload, long replyBytes) throws IOException {
    ByteBuffer in = payload.slice();
    List<LeasedRange> ranges = new ArrayList<>();
    for (long end = 0; in.hasRemaining() || ranges.isEmpty(); ) {
      int keyBytes = in.remaining() < FIXED_BYTES ? -1 : in.getInt(in.position() + 28);
      if (keyBytes < 0 || keyBytes > in.remaining() - FIXED_BYTES) {
        throw new IOException("a list of leased ranges is cut short");
      }
      var range =
          new LeasedRange(
              in.getInt(),
              in.getInt(),
              in.getLong(),
              in.getLong(),
              in.getInt(),
              new byte[in.getInt()]);
      in.get(range.key);
      if (range.position < end || range.length <= 0 || range.length > replyBytes - range.position) {
        throw new IOException("a leased range lies outside its reply");
      }
      end = (long) range.position + range.length;
      ranges.add(range);
    }
    return ranges;
  }
}
