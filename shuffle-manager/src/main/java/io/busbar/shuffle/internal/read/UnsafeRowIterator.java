package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.format.FrameReader;
import java.util.Arrays;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.unsafe.Platform;
import scala.Product2;
import scala.Tuple2;

/**
 * Reads SQL rows without deserializing them: one reused {@link UnsafeRow} is pointed at each row
 * within the content of a verified frame.
 *
 * <p>That content is on the heap, so a row that outlives its task cannot point at freed memory. A
 * row must stay valid until the next call of {@code next}, even across {@code hasNext}, so two
 * buffers are used alternately.
 */
final class UnsafeRowIterator extends RecordIterator {
  private static final int MAX_BUFFER_BYTES = Integer.MAX_VALUE - 16;

  private final UnsafeRow row;
  private final Product2<Object, Object> record;
  private byte[] buffer = new byte[0];
  private byte[] spare = new byte[0];
  private int position;
  private int limit;
  private boolean ended;

  UnsafeRowIterator(
      int fields, FrameReader frames, TaskContext task, ShuffleReadMetricsReporter metrics) {
    super(frames, task, metrics);
    row = new UnsafeRow(fields);
    record = new Tuple2<>(0, row);
  }

  @Override
  public boolean hasNext() {
    return hasCompleteRow() || fill();
  }

  @Override
  public Product2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    int size = nextSize();
    row.pointTo(buffer, Platform.BYTE_ARRAY_OFFSET + (long) position + Integer.BYTES, size);
    position += Integer.BYTES + size;
    count++;
    return record;
  }

  private boolean hasCompleteRow() {
    int room = limit - position - Integer.BYTES;
    return room >= 0 && Integer.compareUnsigned(nextSize(), room) <= 0;
  }

  private int nextSize() {
    return Platform.getInt(buffer, Platform.BYTE_ARRAY_OFFSET + (long) position);
  }

  private boolean fill() {
    if (ended) {
      return false;
    }
    if (position > 0) {
      moveTo(spare.length >= limit - position + FrameReader.MAX_READ_BYTES ? spare : newBuffer());
    }
    while (!hasCompleteRow()) {
      if (buffer.length - limit < FrameReader.MAX_READ_BYTES) {
        buffer = Arrays.copyOf(buffer, neededBufferBytes());
      }
      int length = readFrame(buffer, limit);
      if (length < 0) {
        frames.checkRecords(count);
        ended = true;
        spare = buffer = new byte[0];
        position = limit = 0;
        finish();
        return false;
      }
      limit += length;
    }
    return true;
  }

  /** Moves the incomplete next row to another buffer, so that the previous row stays intact. */
  private void moveTo(byte[] other) {
    System.arraycopy(buffer, position, other, 0, limit - position);
    spare = buffer;
    buffer = other;
    limit -= position;
    position = 0;
  }

  private byte[] newBuffer() {
    return new byte[neededBufferBytes()];
  }

  /**
   * Returns a buffer size for the next row and one more frame. The row's length can be trusted,
   * since its frame has passed the checksum.
   */
  private int neededBufferBytes() {
    long rowBytes = limit - position >= Integer.BYTES ? nextSize() + (long) Integer.BYTES : 0;
    return (int) Math.min(MAX_BUFFER_BYTES, Math.max(1024, rowBytes) + FrameReader.MAX_READ_BYTES);
  }
}
