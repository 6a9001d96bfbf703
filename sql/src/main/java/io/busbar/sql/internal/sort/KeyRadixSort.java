package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowStore;
import java.util.Arrays;

/**
 * A stable most-significant-digit radix sort of a {@link RowStore}'s addresses by their keys.
 *
 * <p>It copies one 8-byte word of each key into an array, and sorts that. Only records that tie are
 * read again, for their next word. A digit is the highest 8 bits in which the words of a range
 * differ, so a common prefix costs no pass. Short ranges are sorted by insertion.
 */
final class KeyRadixSort {
  /** The memory for each record: an address and a word, and a second copy of both. */
  static final int BYTES_PER_RECORD = 4 * Long.BYTES;

  private static final int DIGITS = 256;
  private static final int MAX_INSERTION_RECORDS = 24;

  private final RowStore rows;
  private final long[] addresses;
  private final long[] words;
  private final long[] scatteredAddresses;
  private final long[] scatteredWords;
  private final int[] positions = new int[DIGITS];

  /**
   * The ranges that remain to be sorted: the start, the end, and the position in the keys of the
   * words that are loaded. Recursion would overflow the thread's stack on long keys.
   */
  private int[] pending = new int[3 * DIGITS];

  private int pendingSize;

  private KeyRadixSort(RowStore rows, long[] addresses) {
    this.rows = rows;
    this.addresses = addresses;
    words = new long[addresses.length];
    scatteredAddresses = new long[addresses.length];
    scatteredWords = new long[addresses.length];
  }

  static void sort(RowStore rows, long[] addresses) {
    var sort = new KeyRadixSort(rows, addresses);
    sort.breakTie(0, addresses.length, 0);
    while (sort.pendingSize > 0) {
      int top = sort.pendingSize -= 3;
      sort.sortRange(sort.pending[top], sort.pending[top + 1], sort.pending[top + 2]);
    }
  }

  private void sortRange(int start, int end, int depth) {
    if (end - start <= MAX_INSERTION_RECORDS) {
      sortByInsertion(start, end, depth);
      return;
    }
    long differences = 0;
    long first = words[start];
    for (int i = start + 1; i < end; i++) {
      differences |= words[i] ^ first;
    }
    if (differences == 0) {
      breakTie(start, end, depth + Long.BYTES);
    } else {
      distribute(
          start,
          end,
          depth,
          Math.max(0, Long.SIZE - Byte.SIZE - Long.numberOfLeadingZeros(differences)));
    }
  }

  /** Schedules a range whose keys are equal before {@code depth}, unless they end there. */
  private void breakTie(int start, int end, int depth) {
    // No key is a prefix of another. So if one has ended, all have.
    if (end - start > 1 && rows.keyLength(addresses[start]) > depth) {
      for (int i = start; i < end; i++) {
        words[i] =
            NormalizedKey.word(rows.page(addresses[i]), RowStore.keyOffset(addresses[i]) + depth);
      }
      schedule(start, end, depth);
    }
  }

  private void distribute(int start, int end, int depth, int shift) {
    Arrays.fill(positions, 0);
    for (int i = start; i < end; i++) {
      positions[(int) (words[i] >>> shift) & (DIGITS - 1)]++;
    }
    for (int digit = 0, position = start; digit < DIGITS; digit++) {
      int count = positions[digit];
      positions[digit] = position;
      if (count > 1) {
        schedule(position, position + count, depth);
      }
      position += count;
    }
    for (int i = start; i < end; i++) {
      long word = words[i];
      int position = positions[(int) (word >>> shift) & (DIGITS - 1)]++;
      scatteredWords[position] = word;
      scatteredAddresses[position] = addresses[i];
    }
    System.arraycopy(scatteredWords, start, words, start, end - start);
    System.arraycopy(scatteredAddresses, start, addresses, start, end - start);
  }

  private void sortByInsertion(int start, int end, int depth) {
    for (int i = start + 1; i < end; i++) {
      long word = words[i];
      long address = addresses[i];
      int gap = i;
      for (; gap > start && words[gap - 1] + Long.MIN_VALUE > word + Long.MIN_VALUE; gap--) {
        words[gap] = words[gap - 1];
        addresses[gap] = addresses[gap - 1];
      }
      words[gap] = word;
      addresses[gap] = address;
    }
    for (int tieStart = start, i = start + 1; i <= end; i++) {
      if (i == end || words[i] != words[tieStart]) {
        breakTie(tieStart, i, depth + Long.BYTES);
        tieStart = i;
      }
    }
  }

  private void schedule(int start, int end, int depth) {
    if (pendingSize == pending.length) {
      pending = Arrays.copyOf(pending, 2 * pendingSize);
    }
    pending[pendingSize++] = start;
    pending[pendingSize++] = end;
    pending[pendingSize++] = depth;
  }
}
