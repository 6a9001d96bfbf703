package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.format.Frame;
import io.busbar.shuffle.internal.format.FrameWriter;
import io.busbar.shuffle.internal.format.StreamTable;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;

/** Records where the serialization streams end in each block, for its {@link StreamTable}. */
final class StreamEnds {
  private final long[] bytes;

  /** Only for blocks of several streams, the ends of all but the last. */
  private final Map<Integer, LongStream.Builder> earlier = new HashMap<>();

  private long splits;

  StreamEnds(int partitions) {
    bytes = new long[partitions];
  }

  void add(int partition, int length) {
    bytes[partition] += length;
  }

  /** Ends a block's stream, as another starts. */
  void split(int partition) {
    earlier.computeIfAbsent(partition, none -> LongStream.builder()).add(bytes[partition]);
    splits++;
  }

  /** Returns an upper bound on the total size of the tables of {@code blocks} blocks. */
  long maxTableBytes(int blocks, boolean encrypted) {
    return (blocks + splits * Long.BYTES / Frame.MAX_CONTENT_BYTES)
            * Frame.maxBlockBytes(Long.BYTES, encrypted)
        + splits * Long.BYTES;
  }

  boolean needsTable(int partition, boolean spilled) {
    return spilled
        || bytes[partition] > Frame.MAX_CONTENT_BYTES
        || (splits > 0 && earlier.containsKey(partition));
  }

  /** Writes a block's table. Call it once. */
  void writeTable(int partition, FrameWriter frames) throws IOException {
    LongStream.Builder ends = earlier.getOrDefault(partition, LongStream.builder());
    StreamTable.write(ends.add(bytes[partition]).build().toArray(), partition, frames);
  }
}
