package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.rows.RowStore;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import org.apache.spark.network.util.JavaUtils;
import org.apache.spark.unsafe.Platform;
import org.jspecify.annotations.Nullable;

/**
 * A sorted run on disk. Its records are those of a {@link RowStore}, without the link. The run
 * knows how many it has written, so a file that is cut short is an error.
 */
final class FileRun extends RecordCursor {
  static final int BUFFER_BYTES = 64 << 10;
  private static final int HEADER_BYTES = 2 * Integer.BYTES;
  private static final long BASE = Platform.BYTE_ARRAY_OFFSET;

  private final SpillStorage.Spill file;
  private long records;
  private long largestBytes;
  private @Nullable InputStream in;
  private int position;
  private int limit;

  FileRun(SpillStorage.Spill file) {
    this.file = file;
  }

  /** Writes all that remains of a cursor, and returns the bytes that this takes on disk. */
  long write(RecordCursor source) throws IOException {
    byte[] buffer = new byte[BUFFER_BYTES];
    int used = 0;
    try (OutputStream out = file.write()) {
      for (; source.next(); records++) {
        int bytes = (int) (RowStore.padded(source.keyLength) + RowStore.padded(source.rowLength));
        largestBytes = Math.max(largestBytes, bytes);
        if (bytes > BUFFER_BYTES - HEADER_BYTES - used) {
          out.write(buffer, 0, used);
          used = 0;
        }
        Platform.putInt(buffer, BASE + used, source.rowLength);
        Platform.putInt(buffer, BASE + used + Integer.BYTES, source.keyLength);
        used += HEADER_BYTES;
        if (bytes > BUFFER_BYTES - used) {
          out.write(buffer, 0, used);
          out.write(source.page, source.keyStart(), bytes);
          used = 0;
        } else {
          System.arraycopy(source.page, source.keyStart(), buffer, used, bytes);
          used += bytes;
        }
      }
      out.write(buffer, 0, used);
    }
    return file.storedBytes();
  }

  /** Returns the memory that reading the run takes, apart from that of its streams. */
  long readBufferBytes() {
    return Math.max(BUFFER_BYTES, largestBytes);
  }

  /** Deletes the file after the last record. */
  @Override
  public boolean next() {
    if (records == 0) {
      delete();
      page = new byte[0];
      return false;
    }
    records--;
    try {
      fill(HEADER_BYTES);
      rowLength = Platform.getInt(page, BASE + position);
      keyLength = Platform.getInt(page, BASE + position + Integer.BYTES);
      position += HEADER_BYTES;
      long bytes = RowStore.padded(keyLength) + RowStore.padded(rowLength);
      if ((keyLength | rowLength) < 0 || bytes > largestBytes) {
        throw new IOException("a record has an impossible length");
      }
      fill((int) bytes);
      keyOffset = BASE + position;
      position += (int) bytes;
      return true;
    } catch (IOException e) {
      throw new UncheckedIOException(
          "A sort cannot read what it has spilled to Spark's local directories: " + e.getMessage(),
          e);
    }
  }

  void delete() {
    JavaUtils.closeQuietly(in);
    file.delete();
  }

  private void fill(int bytes) throws IOException {
    if (limit - position >= bytes) {
      return;
    }
    if (in == null) {
      in = file.read();
      page = new byte[(int) readBufferBytes()];
    }
    System.arraycopy(page, position, page, 0, limit - position);
    limit -= position;
    position = 0;
    limit += in.readNBytes(page, limit, page.length - limit);
    if (limit < bytes) {
      throw new EOFException("the file is cut short");
    }
  }
}
