package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.compat.CoreInternals;
import java.io.BufferedOutputStream;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.reflect.ClassTag;

/** Serializes byte arrays, and relies on some of what stock Spark's streams can do. */
@SuppressWarnings("TypeParameterUnusedInFormals") // Spark's signatures.
final class QuirkySerializer extends Serializer {
  enum Writing {
    DIRECT,
    BYTE_BY_BYTE,
    /** Its close does not flush. */
    ON_FLUSH,
    /** Keeps all objects until it is closed. */
    ON_CLOSE,
    FROM_ANOTHER_THREAD
  }

  enum Reading {
    UNTIL_EOF,
    UNTIL_TRAILER,
    WHILE_AVAILABLE,
    /** Takes {@code available()} for the stream's length, and one read for all of it. */
    ALL_AT_ONCE,
    PEEKING_BY_MARK,
    /** Takes one read, and one skip, to do all that was asked. */
    WITHOUT_LOOPS,
    LOSING_RECORDS,
    INVENTING_RECORDS
  }

  private static final int MAGIC = 0x51524b59;
  private static final int PADDING_BYTES = 5;

  /** What open streams hold: their buffers, and their objects under {@link Writing#ON_CLOSE}. */
  final AtomicLong heldBytes = new AtomicLong();

  final AtomicLong mostHeldBytes = new AtomicLong();
  final AtomicLong streams = new AtomicLong();
  private final Writing writing;
  private final Reading reading;
  private final int bufferBytes;

  QuirkySerializer(Writing writing, Reading reading, int bufferBytes) {
    this.writing = writing;
    this.reading = reading;
    this.bufferBytes = bufferBytes;
  }

  @Override
  public SerializerInstance newInstance() {
    return new SerializerInstance() {
      @Override
      public SerializationStream serializeStream(OutputStream out) {
        return sneaky(() -> new Writer(out));
      }

      @Override
      public DeserializationStream deserializeStream(InputStream in) {
        return sneaky(() -> new Reader(in));
      }

      @Override
      public <T> ByteBuffer serialize(T value, ClassTag<T> type) {
        throw new UnsupportedOperationException();
      }

      @Override
      public <T> T deserialize(ByteBuffer bytes, ClassTag<T> type) {
        throw new UnsupportedOperationException();
      }

      @Override
      public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> type) {
        throw new UnsupportedOperationException();
      }
    };
  }

  private static <T> T sneaky(Callable<T> call) {
    try {
      return call.call();
    } catch (Exception e) {
      throw CoreInternals.rethrow(e);
    }
  }

  private void hold(long bytes) {
    mostHeldBytes.accumulateAndGet(heldBytes.addAndGet(bytes), Math::max);
  }

  private final class Writer extends SerializationStream {
    private final DataOutputStream out;
    private final List<byte[]> kept = new ArrayList<>();
    private CompletableFuture<Void> background = CompletableFuture.completedFuture(null);

    Writer(OutputStream to) throws IOException {
      streams.incrementAndGet();
      hold(writing == Writing.ON_FLUSH ? bufferBytes : 0);
      out =
          new DataOutputStream(
              writing == Writing.ON_FLUSH ? new BufferedOutputStream(to, bufferBytes) : to);
      out.writeInt(MAGIC);
    }

    @Override
    public <T> SerializationStream writeObject(T value, ClassTag<T> type) {
      byte[] bytes = (byte[]) value;
      if (writing == Writing.ON_CLOSE) {
        kept.add(bytes);
        hold(bytes.length);
      } else if (writing == Writing.FROM_ANOTHER_THREAD) {
        background = background.thenRunAsync(() -> put(bytes), ForkJoinPool.commonPool());
      } else {
        put(bytes);
      }
      return this;
    }

    @Override
    public void flush() {
      background.join();
      try {
        out.flush();
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    @Override
    public void close() {
      kept.forEach(this::put);
      kept.forEach(bytes -> hold(-bytes.length));
      hold(writing == Writing.ON_FLUSH ? -bufferBytes : 0);
      if (reading == Reading.UNTIL_TRAILER) {
        put(null);
        flush();
      }
    }

    private void put(byte[] bytes) {
      try {
        out.writeInt(bytes == null ? -1 : bytes.length);
        out.write(new byte[PADDING_BYTES]);
        if (bytes != null && writing == Writing.BYTE_BY_BYTE) {
          for (byte each : bytes) {
            out.write(each);
          }
        } else if (bytes != null) {
          out.write(bytes);
        }
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  private final class Reader extends DeserializationStream {
    private final DataInputStream in;
    private int objects;

    Reader(InputStream from) throws IOException {
      if (reading == Reading.ALL_AT_ONCE) {
        byte[] all = new byte[from.available()];
        in = new DataInputStream(new ByteArrayInputStream(all, 0, from.read(all)));
      } else {
        in = new DataInputStream(from);
      }
      if (in.readInt() != MAGIC) {
        throw new IOException("The stream does not start with its header.");
      }
    }

    @Override
    @SuppressWarnings("unchecked")
    public <T> T readObject(ClassTag<T> type) {
      return (T) sneaky(this::read);
    }

    @Override
    public void close() {}

    private byte[] read() throws IOException {
      if (reading == Reading.INVENTING_RECORDS && in.available() == 0) {
        return new byte[0];
      }
      if (isAtEnd()) {
        throw new EOFException();
      }
      int length = in.readInt();
      if (length < 0) {
        throw new EOFException();
      }
      byte[] bytes = new byte[length];
      if (reading != Reading.WITHOUT_LOOPS) {
        in.skipNBytes(PADDING_BYTES);
        in.readFully(bytes);
      } else if (in.skip(PADDING_BYTES) != PADDING_BYTES || in.read(bytes) != length) {
        throw new IOException("A skip or a read fell short.");
      }
      return bytes;
    }

    private boolean isAtEnd() throws IOException {
      if (reading == Reading.PEEKING_BY_MARK) {
        in.mark(3);
        boolean end = in.readNBytes(3).length == 0;
        in.reset();
        return end;
      }
      return reading == Reading.WHILE_AVAILABLE
          ? in.available() == 0
          : reading == Reading.LOSING_RECORDS && objects++ == 2;
    }
  }
}
