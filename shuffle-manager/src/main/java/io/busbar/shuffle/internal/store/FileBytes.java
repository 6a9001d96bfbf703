package io.busbar.shuffle.internal.store;

import io.busbar.transport.internal.RpcReplyPart;
import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.List;

/** Stored bytes in an open file. It has one user at a time. */
final class FileBytes implements StoredBytes {
  private final File path;
  private final FileChannel channel;
  private final Runnable onClose;

  FileBytes(File path, FileChannel channel, Runnable onClose) {
    this.path = path;
    this.channel = channel;
    this.onClose = onClose;
  }

  @Override
  public void read(long position, ByteBuffer into) throws IOException {
    for (long at = position; into.hasRemaining(); ) {
      int read = channel.read(into, at);
      if (read < 0) {
        throw cutShortAt(at);
      }
      at += read;
    }
  }

  /**
   * Checks the file's length first. If a link hit the end of the file while sending, it could only
   * disconnect.
   */
  @Override
  public List<RpcReplyPart> parts(long position, int bytes) throws IOException {
    long size = channel.size();
    if (size < position + bytes) {
      throw cutShortAt(size);
    }
    return List.of(new RpcReplyPart.InFile(channel, position, bytes));
  }

  @Override
  public void close() {
    onClose.run();
  }

  private EOFException cutShortAt(long position) {
    return new EOFException(path + " is cut short at byte " + position);
  }
}
