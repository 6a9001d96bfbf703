package io.busbar.shuffle.internal.write;

import java.io.IOException;
import java.io.OutputStream;

/** The output stream that a serializer writes to. It appends to one partition's block. */
class PartitionStream extends OutputStream {
  /** Bytes for this partition are dropped. */
  static final int NONE = -1;

  private final MapOutputWriter output;
  private final byte[] single = new byte[1];
  int partition;

  PartitionStream(MapOutputWriter output, int partition) {
    this.output = output;
    this.partition = partition;
  }

  @Override
  public void write(int value) throws IOException {
    single[0] = (byte) value;
    write(single, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    if (partition != NONE) {
      output.addBytes(partition, bytes, offset, length);
    }
  }
}
