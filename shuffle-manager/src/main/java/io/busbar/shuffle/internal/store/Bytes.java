package io.busbar.shuffle.internal.store;

import java.io.Closeable;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** An open reference to stored bytes, which stay readable until it is closed. */
interface Bytes extends Closeable {
  /** Fills the rest of {@code into}, or throws. */
  void read(long position, ByteBuffer into) throws IOException;

  static Bytes of(File file) throws IOException {
    FileChannel channel = FileChannel.open(file.toPath());
    return new Bytes() {
      @Override
      public void read(long position, ByteBuffer into) throws IOException {
        for (long at = position; into.hasRemaining(); ) {
          int read = channel.read(into, at);
          if (read < 0) {
            throw new EOFException(file + " is cut short at byte " + at);
          }
          at += read;
        }
      }

      @Override
      public void close() throws IOException {
        channel.close();
      }
    };
  }
}
