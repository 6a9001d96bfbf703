package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Writes a file of shuffle data, with errors that name the file and the fix. */
public final class ShuffleFileStream extends OutputStream {
  private final File file;
  private final FileOutputStream out;

  public ShuffleFileStream(File file) throws IOException {
    this.file = file;
    try {
      out = new FileOutputStream(file);
    } catch (IOException e) {
      throw ShuffleFiles.cannotWrite(file, e);
    }
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    try {
      out.write(bytes, offset, length);
    } catch (IOException e) {
      throw ShuffleFiles.cannotWrite(file, e);
    }
  }

  void write(MemoryBytes bytes) throws IOException {
    try {
      bytes.writeTo(out.getChannel());
    } catch (IOException e) {
      throw ShuffleFiles.cannotWrite(file, e);
    }
  }

  @Override
  public void close() throws IOException {
    out.close();
  }
}
