package io.busbar.sql.internal.broadcast;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/**
 * Packs rows into byte arrays, which every serializer accepts. A chunk starts with a CRC32C of its
 * other bytes, its length, the map task that wrote it, and its number of rows. Each row follows its
 * length, as a {@code long} so that rows stay aligned.
 */
public final class RowChunk {
  private static final int LENGTH = 4;
  private static final int MAP = 8;
  private static final int ROWS = 12;
  private static final int HEADER_BYTES = 16;
  private static final int FULL_BYTES = 64 << 10;

  private final int map;
  private ByteBuffer buffer = ByteBuffer.allocate(HEADER_BYTES).position(HEADER_BYTES);
  private int rows;

  public RowChunk(int map) {
    this.map = map;
  }

  /** Adds a row, and returns whether the chunk should now be taken. */
  public boolean add(UnsafeRow row) {
    int end = Math.addExact(buffer.position() + Long.BYTES, row.getSizeInBytes());
    if (end > buffer.capacity()) {
      buffer = ByteBuffer.allocate(Math.max(end, 2 * Math.min(end, FULL_BYTES))).put(buffer.flip());
    }
    row.writeTo(buffer.putLong(row.getSizeInBytes()));
    rows++;
    return end >= FULL_BYTES;
  }

  public boolean isEmpty() {
    return rows == 0;
  }

  /** Returns the chunk, and starts the next. */
  public byte[] take() {
    int length = buffer.position();
    byte[] chunk =
        Arrays.copyOf(
            buffer.putInt(LENGTH, length).putInt(MAP, map).putInt(ROWS, rows).array(), length);
    buffer.position(HEADER_BYTES);
    rows = 0;
    return ByteBuffer.wrap(chunk).putInt(0, checksum(chunk)).array();
  }

  static int mapOf(byte[] chunk) {
    return ByteBuffer.wrap(chunk).getInt(MAP);
  }

  public static long countRows(List<byte[]> chunks) {
    return chunks.stream().mapToLong(chunk -> ByteBuffer.wrap(chunk).getInt(ROWS)).sum();
  }

  /**
   * Reads chunks that lie one after another in {@code bytes} bytes, and throws if any is damaged.
   */
  static List<byte[]> readAll(InputStream stream, long bytes) throws IOException {
    var in = new DataInputStream(stream);
    List<byte[]> chunks = new ArrayList<>();
    for (long left = bytes; left > 0; ) {
      int checksum = in.readInt();
      int length = in.readInt();
      if (length < HEADER_BYTES || length > left) {
        throw new IOException(
            "A chunk of a broadcast claims " + length + " of " + left + " bytes.");
      }
      byte[] chunk = ByteBuffer.allocate(length).putInt(checksum).putInt(length).array();
      in.readFully(chunk, MAP, length - MAP);
      if (checksum(chunk) != checksum) {
        throw new IOException("A chunk of a broadcast has a wrong checksum.");
      }
      chunks.add(chunk);
      left -= length;
    }
    return chunks;
  }

  /** Returns the rows of some chunks. Each is valid until the next is read. */
  public static Iterator<InternalRow> rows(java.util.Iterator<byte[]> chunks, int columns) {
    var row = new UnsafeRow(columns);
    return new AbstractIterator<>() {
      private ByteBuffer chunk = ByteBuffer.allocate(0);

      @Override
      public boolean hasNext() {
        while (!chunk.hasRemaining() && chunks.hasNext()) {
          chunk = ByteBuffer.wrap(chunks.next()).position(HEADER_BYTES);
        }
        return chunk.hasRemaining();
      }

      @Override
      public InternalRow next() {
        if (!hasNext()) {
          throw new NoSuchElementException();
        }
        int length = (int) chunk.getLong();
        row.pointTo(chunk.array(), Platform.BYTE_ARRAY_OFFSET + (long) chunk.position(), length);
        chunk.position(chunk.position() + length);
        return row;
      }
    };
  }

  private static int checksum(byte[] chunk) {
    var crc = new java.util.zip.CRC32C();
    crc.update(chunk, LENGTH, chunk.length - LENGTH);
    return (int) crc.getValue();
  }
}
