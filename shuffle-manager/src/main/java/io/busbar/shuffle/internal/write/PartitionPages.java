package io.busbar.shuffle.internal.write;

import java.io.IOException;
import java.util.Arrays;
import org.apache.spark.unsafe.Platform;

/**
 * An append-only byte buffer for each partition, stored as a linked list of pages. The pages of all
 * partitions are cut from shared heap chunks.
 *
 * <p>A partition's pages start small and double in size, so memory grows with the data and not with
 * the number of partitions. A record may span pages. A position is an int that holds a chunk's
 * number and an offset in that chunk. The four bytes after a page hold the position of the next
 * page.
 */
final class PartitionPages {
  /** Receives a partition's bytes, a page at a time. */
  interface Sink {
    void write(byte[] bytes, int offset, int length) throws IOException;
  }

  /** Called before each new chunk is allocated. It may spill and clear the pages to make room. */
  interface Budget {
    void beforeChunk() throws IOException;
  }

  private static final int FIRST_PAGE_BYTES = 96;
  private static final int LARGEST_PAGE_BYTES = 16 << 10;
  private static final int OFFSET_MASK = (1 << ChunkCache.OFFSET_BITS) - 1;

  private final ChunkCache cache;
  private final Budget budget;
  private final int maxPageBytes;

  /** For each partition, the position of its next byte and of its page's end, side by side. */
  private final int[] cursors;

  private final int[] firstPages;

  /** For each partition, the size of all its pages. */
  private final int[] capacities;

  private byte[][] chunks = new byte[8][];
  private int chunkCount;
  private int chunkUsed = ChunkCache.CHUNK_BYTES;

  /**
   * {@code expectedBytes} bounds the page size, so that unfilled pages waste little of that total.
   */
  PartitionPages(int partitions, long expectedBytes, ChunkCache cache, Budget budget) {
    this.cache = cache;
    this.budget = budget;
    maxPageBytes =
        (int)
            Math.max(
                FIRST_PAGE_BYTES,
                Math.min(LARGEST_PAGE_BYTES, expectedBytes / 4 / Math.max(1, partitions)));
    cursors = new int[2 * partitions];
    firstPages = new int[partitions];
    capacities = new int[partitions];
  }

  long heldBytes() {
    return (long) chunkCount * ChunkCache.CHUNK_BYTES;
  }

  int length(int partition) {
    return capacities[partition] - (cursors[2 * partition + 1] - cursors[2 * partition]);
  }

  /** Appends bytes. The base and offset are as for {@link Platform}. */
  void append(int partition, Object base, long offset, int length) throws IOException {
    for (int done = 0; done < length; ) {
      if (cursors[2 * partition] == cursors[2 * partition + 1]) {
        addPage(partition);
      }
      int cursor = cursors[2 * partition];
      int step = Math.min(length - done, cursors[2 * partition + 1] - cursor);
      Platform.copyMemory(base, offset + done, chunkOf(cursor), addressOf(cursor), step);
      cursors[2 * partition] = cursor + step;
      done += step;
    }
  }

  /** Passes a partition's bytes to a sink. */
  void read(int partition, Sink sink) throws IOException {
    int length = length(partition);
    int page = firstPages[partition];
    for (int done = 0; done < length; ) {
      int step = Math.min(pageBytesAfter(done), length - done);
      sink.write(chunkOf(page), page & OFFSET_MASK, step);
      done += step;
      if (done < length) {
        page = Platform.getInt(chunkOf(page), addressOf(page + step));
      }
    }
  }

  /** Empties every partition, and returns the chunks to the cache. */
  void clear() {
    if (chunkCount > 0) {
      Arrays.stream(chunks, 0, chunkCount).forEach(cache::release);
      Arrays.fill(chunks, null);
      Arrays.fill(cursors, 0);
      Arrays.fill(capacities, 0);
      chunkCount = 0;
      chunkUsed = ChunkCache.CHUNK_BYTES;
    }
  }

  private void addPage(int partition) throws IOException {
    if (chunkUsed + pageBytesAfter(capacities[partition]) + Integer.BYTES
        > ChunkCache.CHUNK_BYTES) {
      budget.beforeChunk();
      if (chunkCount == chunks.length) {
        chunks = Arrays.copyOf(chunks, 2 * chunkCount);
      }
      chunks[chunkCount] = cache.acquire();
      chunkCount++;
      chunkUsed = 0;
    }
    int bytes = pageBytesAfter(capacities[partition]);
    int page = (chunkCount - 1) << ChunkCache.OFFSET_BITS | chunkUsed;
    chunkUsed += bytes + Integer.BYTES;
    if (capacities[partition] == 0) {
      firstPages[partition] = page;
    } else {
      int link = cursors[2 * partition + 1];
      Platform.putInt(chunkOf(link), addressOf(link), page);
    }
    capacities[partition] += bytes;
    cursors[2 * partition] = page;
    cursors[2 * partition + 1] = page + bytes;
  }

  private int pageBytesAfter(int earlierBytes) {
    return Math.min(maxPageBytes, earlierBytes + FIRST_PAGE_BYTES);
  }

  private byte[] chunkOf(int position) {
    return chunks[position >>> ChunkCache.OFFSET_BITS];
  }

  private static long addressOf(int position) {
    return Platform.BYTE_ARRAY_OFFSET + (long) (position & OFFSET_MASK);
  }
}
