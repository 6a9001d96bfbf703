package io.busbar.shuffle.internal.read;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.format.FrameReader;
import java.io.InputStream;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;

/** Deserializes records with the job's serializer: a stream a block, or one for all under Kryo. */
final class ObjectRecords extends Records {
  private final SerializerInstance serializer;
  private final boolean oneStream;

  /** Other serializers may read more or fewer records than they wrote, as columnar ones do. */
  private final boolean counted;

  private final byte[] buffer = new byte[FrameReader.ROOM];
  private int position;
  private int limit;
  private @Nullable DeserializationStream stream;
  private @Nullable Iterator<Tuple2<Object, Object>> records;
  private boolean ended;

  ObjectRecords(
      Serializer serializer,
      FrameReader frames,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    super(frames, task, metrics);
    this.serializer = serializer.newInstance();
    boolean kryo = serializer.getClass() == KryoSerializer.class;
    oneStream = kryo && serializer.supportsRelocationOfSerializedObjects();
    counted = kryo || serializer.getClass() == JavaSerializer.class;
  }

  @Override
  public boolean hasNext() {
    while (records == null || isBlockRead() || !records.hasNext()) {
      if (!openStream()) {
        return false;
      }
    }
    return true;
  }

  @Override
  public Product2<Object, Object> next() {
    if (!hasNext()) {
      throw new NoSuchElementException();
    }
    count++;
    return requireNonNull(records).next();
  }

  /** Spares the exception by which a stream would find its end. */
  private boolean isBlockRead() {
    return counted && !oneStream && frames.atBlockEnd() && (int) count == frames.records();
  }

  private boolean openStream() {
    if (ended) {
      return false;
    }
    if (stream != null) {
      stream.close();
      stream = null;
      records = null;
      while (!frames.atBlockEnd()) {
        loadFrame();
      }
      if (counted) {
        frames.checkRecords(count);
      }
    }
    if (!loadFrame()) {
      ended = true;
      finish();
      return false;
    }
    stream = serializer.deserializeStream(new Content());
    records = stream.asKeyValueIterator();
    return true;
  }

  private boolean loadFrame() {
    int length = readFrame(buffer, 0);
    position = 0;
    limit = Math.max(0, length);
    return length >= 0;
  }

  private final class Content extends InputStream {
    @Override
    public int read() {
      return isAvailable() ? buffer[position++] & 0xff : -1;
    }

    @Override
    public int read(byte[] into, int offset, int length) {
      if (length == 0) {
        return 0;
      }
      if (!isAvailable()) {
        return -1;
      }
      int step = Math.min(length, limit - position);
      System.arraycopy(buffer, position, into, offset, step);
      position += step;
      return step;
    }

    private boolean isAvailable() {
      while (position == limit) {
        if ((!oneStream && frames.atBlockEnd()) || !loadFrame()) {
          return false;
        }
      }
      return true;
    }
  }
}
