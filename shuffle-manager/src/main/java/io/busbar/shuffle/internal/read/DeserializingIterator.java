package io.busbar.shuffle.internal.read;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.format.FrameReader;
import java.util.NoSuchElementException;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.JavaSerializer;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;

/**
 * Deserializes records with the job's serializer. Each stream is read separately, as it was
 * written, except that relocatable Kryo streams are read as one. The task fails if the serializer
 * does not return as many records as were written.
 */
final class DeserializingIterator extends RecordIterator {
  private final SerializerInstance serializer;
  private final BlockStreams streams = new BlockStreams(this);
  private final boolean oneStream;

  /**
   * Java's serializer returns exactly the records that were written, so a block can end by its
   * record count, without a read that hits the end of the stream.
   */
  private final boolean endsByCount;

  private @Nullable Iterator<Tuple2<Object, Object>> records;
  private boolean ended;

  DeserializingIterator(
      Serializer serializer,
      FrameReader frames,
      TaskContext task,
      ShuffleReadMetricsReporter metrics) {
    super(frames, task, metrics);
    this.serializer = serializer.newInstance();
    oneStream =
        serializer.getClass() == KryoSerializer.class
            && serializer.supportsRelocationOfSerializedObjects();
    endsByCount = serializer.getClass() == JavaSerializer.class;
  }

  @Override
  public boolean hasNext() {
    while (records == null || (endsByCount && isBlockRead()) || !records.hasNext()) {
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
    if (isBlockRead()) {
      frames.checkRecords(count + 1); // Fail now: the serializer might return records forever.
    }
    count++;
    return requireNonNull(records).next();
  }

  private boolean isBlockRead() {
    return frames.atBlockEnd() && (int) count == frames.records();
  }

  /** As in stock Spark, closing a stream is up to its iterator. */
  private boolean openStream() {
    if (ended) {
      return false;
    }
    if (records != null) {
      records = null;
      streams.finishStream();
      if (streams.isLastOfBlock()) {
        frames.checkRecords(count);
      }
    }
    if (!streams.next()) {
      ended = true;
      finish();
      return false;
    }
    records =
        serializer
            .deserializeStream(oneStream ? streams.openAll() : streams.open())
            .asKeyValueIterator();
    return true;
  }
}
