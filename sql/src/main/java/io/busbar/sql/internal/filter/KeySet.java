package io.busbar.sql.internal.filter;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.function.IntConsumer;
import org.roaringbitmap.IntIterator;
import org.roaringbitmap.RoaringBitmap;
import org.roaringbitmap.buffer.ImmutableRoaringBitmap;

/**
 * The key hashes that one task has collected, as it sends them to the driver: a serialized Roaring
 * bitmap. The driver reads the bitmap in place, so a set takes no more heap than its bytes.
 *
 * @param bitmap the hashes, each folded to 32 bits
 * @param min the least hash, before folding
 * @param max the greatest hash, before folding
 */
record KeySet(byte[] bitmap, long min, long max) implements Serializable {

  /** Reduces a hash to 32 bits, in such a way that dense hashes stay dense. */
  static int fold(long keyHash) {
    return (int) keyHash + (int) (keyHash >> 32) * 0x9E37_79B9;
  }

  static KeySet of(RoaringBitmap folded, long min, long max) {
    ByteBuffer bytes = ByteBuffer.allocate(folded.serializedSizeInBytes());
    folded.serialize(bytes);
    return new KeySet(bytes.array(), min, max);
  }

  /** Passes each folded hash to an action. */
  void forEachFolded(IntConsumer action) {
    // ImmutableRoaringBitmap.forEach must not be used. Its loop over a run of consecutive values
    // overflows, and so skips the whole run, if the run starts at or just above 2^31.
    IntIterator folded = new ImmutableRoaringBitmap(ByteBuffer.wrap(bitmap)).getIntIterator();
    while (folded.hasNext()) {
      action.accept(folded.next());
    }
  }
}
