package io.busbar.shuffle.internal.write;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Two statistics of some bytes that change when the bytes start to compress differently. They cost
 * a small fraction of compressing the bytes.
 *
 * @param uniqueFraction the fraction of sampled four-byte sequences not seen before, as an LZ match
 *     finder would see them
 * @param setBitFraction the fraction of set bits, which separates text from noise as an entropy
 *     coder would
 */
record CompressibilitySample(double uniqueFraction, double setBitFraction) {
  private static final int TABLE_BITS = 12;

  /** Odd, so that the samples fall on every offset within a row. */
  private static final int STRIDE = 7;

  private static final VarHandle INT =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.nativeOrder());

  /** Returns the working memory for {@link #of}. */
  static int[] newTable() {
    return new int[1 << TABLE_BITS];
  }

  static CompressibilitySample of(byte[] content, int offset, int length, int[] table) {
    Arrays.fill(table, 0);
    int unique = 0;
    int setBits = 0;
    for (int at = offset; at <= offset + length - Integer.BYTES; at += STRIDE) {
      int sequence = (int) INT.get(content, at);
      int slot = (sequence * 0x9E3779B1) >>> (Integer.SIZE - TABLE_BITS);
      int difference = table[slot] ^ sequence;
      unique +=
          (difference | -difference) >>> (Integer.SIZE - 1); // A branch would be mispredicted.
      setBits += Integer.bitCount(sequence);
      table[slot] = sequence;
    }
    double sequences = (double) length / STRIDE;
    return new CompressibilitySample(unique / sequences, setBits / sequences / Integer.SIZE);
  }

  boolean isSimilarTo(CompressibilitySample other) {
    return Math.abs(uniqueFraction - other.uniqueFraction)
            <= Math.min(uniqueFraction / 8 + 0.002, 0.04)
        && Math.abs(setBitFraction - other.setBitFraction) <= 0.01;
  }
}
