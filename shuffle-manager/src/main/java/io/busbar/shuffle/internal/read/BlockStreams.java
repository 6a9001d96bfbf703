package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.format.FrameReader;
import io.busbar.shuffle.internal.format.StreamTable;
import java.io.BufferedInputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import java.util.PrimitiveIterator;
import java.util.stream.LongStream;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Splits the content of a reader's frames into the streams that the serializer wrote.
 *
 * <p>What stock Spark's input stream supports depends on its codec and on where the block is, and a
 * serializer may rely on any of it. So these streams support all of it: a read is short only at the
 * end, {@code available} returns all that remains, and {@code mark} works.
 */
final class BlockStreams {
  private final RecordIterator records;
  private final byte[] buffer = new byte[FrameReader.MAX_READ_BYTES];
  private int position;
  private int limit;

  /** The ends of the block's later streams, and that of the current one. */
  private PrimitiveIterator.OfLong ends = LongStream.empty().iterator();

  private long end;

  /** What is left of the current stream. */
  private long remaining;

  private @Nullable StreamInput current;

  BlockStreams(RecordIterator records) {
    this.records = records;
  }

  /** Returns whether the current stream is the last of its block. */
  boolean isLastOfBlock() {
    return !ends.hasNext();
  }

  /** Skips whatever the serializer has not read of the current stream, such as a trailer. */
  void finishStream() {
    current = null;
    while (remaining > 0) {
      advance(buffered());
    }
    while (isLastOfBlock() && !records.frames.atBlockEnd()) {
      loadFrame();
    }
  }

  /**
   * Moves to the next stream, and returns false if there is none. Call {@link #finishStream} first.
   */
  boolean next() {
    if (isLastOfBlock()) {
      if (!loadFrame()) {
        return false;
      }
      end = 0;
      if (!records.frames.inTable()) {
        remaining = limit;
        return true;
      }
      LongStream.Builder table = LongStream.builder();
      do {
        StreamTable.read(buffer, limit, table);
      } while (loadFrame() && records.frames.inTable());
      ends = table.build().iterator();
    }
    long start = end;
    end = ends.nextLong();
    remaining = end - start;
    return true;
  }

  /** Returns the current stream. After {@link #finishStream} it is always at its end. */
  InputStream open() {
    current = new StreamInput(false);
    return new MarkableInput(current);
  }

  /** Returns the current stream and all later ones as one. */
  InputStream openAll() {
    current = new StreamInput(true);
    return current;
  }

  private boolean loadFrame() {
    int length = records.readFrame(buffer, 0);
    position = 0;
    limit = Math.max(0, length);
    return length >= 0;
  }

  /** Returns how many of the current stream's next bytes are in the buffer. Some must remain. */
  private int buffered() {
    while (position == limit) {
      if (records.frames.atBlockEnd() || !loadFrame()) {
        throw new IllegalStateException("A shuffle block is shorter than its table of streams.");
      }
    }
    return (int) Math.min(remaining, limit - position);
  }

  private void advance(int bytes) {
    position += bytes;
    remaining -= bytes;
  }

  private final class StreamInput extends InputStream {
    private final boolean joined;

    StreamInput(boolean joined) {
      this.joined = joined;
    }

    @Override
    public int read() {
      if (!hasMore()) {
        return -1;
      }
      buffered();
      remaining--;
      return buffer[position++] & 0xff;
    }

    @Override
    public int read(byte[] into, int offset, int length) {
      Objects.checkFromIndexSize(offset, length, into.length);
      if (length > 0 && !hasMore()) {
        return -1;
      }
      int done = 0;
      while (done < length && remaining > 0) {
        int step = Math.min(length - done, buffered());
        System.arraycopy(buffer, position, into, offset + done, step);
        advance(step);
        done += step;
      }
      return done;
    }

    @Override
    public int available() {
      return current == this ? (int) Math.min(Integer.MAX_VALUE, remaining) : 0;
    }

    private boolean hasMore() {
      while (joined && current == this && remaining == 0) {
        finishStream();
        current = next() ? this : null;
      }
      return current == this && remaining > 0;
    }
  }

  /** Buffers only from the first mark on, since few serializers set one. */
  private static final class MarkableInput extends FilterInputStream {
    MarkableInput(InputStream content) {
      super(content);
    }

    @Override
    public boolean markSupported() {
      return true;
    }

    @Override
    public synchronized void mark(int readLimit) {
      if (!in.markSupported()) {
        in = new BufferedInputStream(in);
      }
      in.mark(readLimit);
    }

    /**
     * Skips in a loop, because {@link BufferedInputStream#skip} may skip fewer bytes than remain.
     */
    @Override
    public long skip(long bytes) throws IOException {
      return IOUtils.skip(in, Math.max(0, bytes));
    }
  }
}
