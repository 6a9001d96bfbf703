package io.busbar.sql.internal.rules.filter;

import java.io.Serializable;
import java.nio.ByteBuffer;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.buffer.ImmutableRoaringBitmap;

/**
 * The codes of one task's keys, as the driver gets them. Each is folded to 32 bits, which keeps
 * dense codes dense. The driver reads them where they lie, so they take no more than their bytes.
 *
 * @param least the least code, before it was folded
 */
record KeySet(byte[] bitmap, long least, long greatest) implements Serializable {
  static int fold(long code) {
    return (int) code + (int) (code >> 32) * 0x9E37_79B9;
  }

  static KeySet of(RoaringBitmap folded, long least, long greatest) {
    ByteBuffer bytes = ByteBuffer.allocate(folded.serializedSizeInBytes());
    folded.serialize(bytes);
    return new KeySet(bytes.array(), least, greatest);
  }

  ImmutableRoaringBitmap folded() {
    return new ImmutableRoaringBitmap(ByteBuffer.wrap(bitmap));
  }
}
