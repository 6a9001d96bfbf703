package io.busbar.shuffle.internal.format;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.stream.LongStream;

/**
 * Where the serializer's streams end in a block of objects. A block has several if its writer had
 * to close them to free memory, and a reader must know a stream's length before it has read it.
 *
 * <p>The table is each end's offset in the block's records, as 8 big-endian bytes. It goes before
 * the records, in frames of its own. A block of one stream in one frame has none.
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

  /** Passes on the ends in one of a table's frames. */
  public static void read(byte[] content, int length, LongStream.Builder ends) {
    for (ByteBuffer table = ByteBuffer.wrap(content, 0, length); table.hasRemaining(); ) {
      ends.add(table.getLong());
    }
  }
}
