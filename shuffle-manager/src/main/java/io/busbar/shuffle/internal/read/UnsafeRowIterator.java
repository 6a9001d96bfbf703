package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.format.FrameReader;
import io.busbar.shuffle.internal.format.RowDecoder;
import io.busbar.shuffle.internal.format.RowLayout;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import scala.Product2;
import scala.Tuple2;

/**
 * Reads SQL rows from the content of verified frames, each into the same {@link UnsafeRow}. A row
 * is on the heap, and stays valid until the next call of {@code next}, even across {@code hasNext}.
 */
final class UnsafeRowIterator extends RecordIterator {
  private static final int MAX_BUFFER_BYTES = Integer.MAX_VALUE - 16;
  private static final int FRAME_ROOM = FrameReader.MAX_READ_BYTES + RowDecoder.SLACK_BYTES;

  private final RowDecoder decoder;
  private final UnsafeRow row;
  private final Product2<Object, Object> record;
  private byte[] buffer = new byte[0];
  private int position;
  private int limit;

  /** The encoded length of the next row, or 0 if that is not known to be complete. */
  private int nextBytes;

  private boolean ended;

  UnsafeRowIterator(
      int fields,
      RowLayout layout,
      FrameReader frames,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    super(frames, task, metrics);
    decoder = new RowDecoder(layout);
    row = new UnsafeRow(fields);
    record = new Tuple2<>(0, row);
  }

  @Override
  public boolean hasNext() {
    while (nextBytes == 0 && !ended) {
      long bytes = RowDecoder.encodedBytes(buffer, position, limit);
      if (bytes <= limit - position) {
        nextBytes = (int) bytes;
      } else {
        readFrameFor(bytes);
      }
    }
    return !ended;
  }

  @Override
  public Product2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    decoder.decode(buffer, position, nextBytes);
    row.pointTo(decoder.row(), decoder.rowBytes());
    position += nextBytes;
    nextBytes = 0;
    count++;
    return record;
  }

  /**
   * Appends a frame to the start of a row. The row's length can be trusted, since its frame has
   * passed the checksum.
   */
  private void readFrameFor(long rowBytes) {
    long needed = Math.min(MAX_BUFFER_BYTES, Math.max(1024, rowBytes) + FRAME_ROOM);
    byte[] target = needed > buffer.length ? new byte[(int) needed] : buffer;
    if (position > 0 || target != buffer) {
      System.arraycopy(buffer, position, target, 0, limit - position);
      buffer = target;
      limit -= position;
      position = 0;
    }
    int length = readFrame(buffer, limit);
    if (length >= 0) {
      limit += length;
      return;
    }
    frames.checkRecords(count);
    ended = true;
    buffer = new byte[0];
    finish();
  }
}
