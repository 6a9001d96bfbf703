package io.busbar.shuffle.internal.format;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.stream.LongStream;

/**
 * The table of where each serialization stream ends in a block of objects. A block has several
 * streams if its writer had to close them to free memory, and a reader must know a stream's length
 * before it reads the stream.
 *
 * <p>The table holds each end as an offset into the block's content, in 8 big-endian bytes. It
 * precedes the content, in frames of its own. A block with one stream in one frame has no table.
 */
public final class StreamTable {
  private StreamTable() {}

  /** Writes the table that starts a block. */
  public static void write(long[] ends, int partition, FrameWriter frames) throws IOException {
    ByteBuffer table = ByteBuffer.allocate(ends.length * Long.BYTES);
    table.asLongBuffer().put(ends);
    frames.begin(partition, Math.floorDiv(-table.capacity(), Frame.MAX_CONTENT_BYTES));
    frames.write(table.array(), 0, table.capacity());
    frames.suspend();
  }

  /** Appends the entries in one of a table's frames to {@code ends}. */
  public static void read(byte[] content, int length, LongStream.Builder ends) {
    for (ByteBuffer table = ByteBuffer.wrap(content, 0, length); table.hasRemaining(); ) {
      ends.add(table.getLong());
    }
  }
}
