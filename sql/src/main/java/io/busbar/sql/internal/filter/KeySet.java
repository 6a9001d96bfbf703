package io.busbar.sql.internal.filter;

import java.io.Serializable;
import java.nio.ByteBuffer;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.buffer.ImmutableRoaringBitmap;

/**
 * The codes of one task's keys, as the driver gets them. Each is folded to 32 bits, which keeps
 * dense codes dense. The driver reads them where they lie, so they take no more than their bytes.
 *
 * @param min the least code, before it was folded
 */
record KeySet(byte[] bitmap, long min, long max) implements Serializable {
  static int fold(long keyHash) {
    return (int) keyHash + (int) (keyHash >> 32) * 0x9E37_79B9;
  }

  static KeySet of(RoaringBitmap folded, long min, long max) {
    ByteBuffer bytes = ByteBuffer.allocate(folded.serializedSizeInBytes());
    folded.serialize(bytes);
    return new KeySet(bytes.array(), min, max);
  }

  ImmutableRoaringBitmap folded() {
    return new ImmutableRoaringBitmap(ByteBuffer.wrap(bitmap));
  }
}
