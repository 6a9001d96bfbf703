package io.busbar.shuffle.internal.write;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Two metrics that change when content starts to compress differently, and that cost a small part
 * of compressing it.
 *
 * @param uniqueFraction the share of four-byte sequences that are new, as a search for matches
 *     finds them
 * @param setBitFraction the share of set bits, which tells text from noise as an entropy coder does
 */
record CompressibilitySample(double uniqueFraction, double setBitFraction) {
  private static final int TABLE_BITS = 12;

  /** Odd, so that it comes to every offset in a row. */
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
