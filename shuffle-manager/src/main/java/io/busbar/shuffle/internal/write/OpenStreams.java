package io.busbar.shuffle.internal.write;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.compat.ThreadAllocation;
import java.io.IOException;
import java.util.BitSet;
import java.util.function.LongSupplier;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.SerializerInstance;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a serialization stream open for each partition, within the task's memory.
 *
 * <p>An open stream has buffers, and may retain what it has written: Java's serializer retains the
 * objects. So the task is charged for what opening each stream allocated, and for each record
 * since. When the task cannot grant more, all streams are closed, and their blocks continue in new
 * ones.
 */
public final class OpenStreams implements WriterMemory.Spillable {
  /** Text can take twice as many bytes on the heap as in a stream. */
  private static final int HEAP_BYTES_PER_BYTE = 2;

  private final SerializerInstance serializer;
  private final MapOutputWriter output;
  private final MapOutputWriter.TaskMemory memory;
  private final @Nullable SerializationStream[] streams;
  private final BitSet open = new BitSet();
  private final BitSet started = new BitSet();
  private final RecordSizeEstimator recordSize = new RecordSizeEstimator();
  private final LongSupplier allocatedBytes = ThreadAllocation.counter().orElse(() -> 0);

  private volatile long serializedBytes;

  /**
   * The serialized bytes of each stream's first record, which are charged as part of opening it.
   */
  private long firstRecordBytes;

  private long estimatedHeapBytes;
  private long openingBytes;
  private long acquiredBytes;
  private boolean inSerializer;

  public OpenStreams(
      SerializerInstance serializer,
      int partitions,
      MapOutputWriter output,
      MapOutputWriter.TaskMemory memory) {
    this.serializer = serializer;
    this.output = output;
    this.memory = memory;
    streams = new SerializationStream[partitions];
  }

  public void write(int partition, Object key, Object value) {
    output.countRecord(partition);
    inSerializer = true;
    SerializationStream stream = streams[partition];
    if (stream != null) {
      RecordWriter.serialize(key, value, stream);
    } else {
      long serializedBefore = serializedBytes;
      long before = allocatedBytes.getAsLong() - output.heldBytes();
      RecordWriter.serialize(key, value, open(partition)); // It may allocate on first use.
      openingBytes += Math.max(0, allocatedBytes.getAsLong() - output.heldBytes() - before);
      openingBytes += HEAP_BYTES_PER_BYTE * (serializedBytes - serializedBefore);
      firstRecordBytes += serializedBytes - serializedBefore;
    }
    estimatedHeapBytes += recordSize.estimate(key, value);
    boolean fits = reserve();
    inSerializer = false;
    if (!fits) {
      close();
    }
  }

  /** Closes the open streams, and returns the task memory that this released. */
  public long close() {
    inSerializer = true;
    for (int i = open.nextSetBit(0); i >= 0; i = open.nextSetBit(i + 1)) {
      RecordWriter.finish(requireNonNull(streams[i]));
      streams[i] = null;
    }
    inSerializer = false;
    open.clear();
    serializedBytes = firstRecordBytes = estimatedHeapBytes = openingBytes = 0;
    return release();
  }

  /** Releases the task memory without closing the streams, and returns its size. */
  long release() {
    long freed = acquiredBytes;
    acquiredBytes = 0;
    memory.release(freed);
    return freed;
  }

  @Override
  public long spill() throws IOException {
    long freed = inSerializer ? 0 : close();
    synchronized (output) {
      return freed + output.spill();
    }
  }

  private SerializationStream open(int partition) {
    if (started.get(partition)) {
      synchronized (output) {
        output.startAnotherStream(partition);
      }
    }
    started.set(partition);
    open.set(partition);
    SerializationStream stream = serializer.serializeStream(new Target(partition));
    streams[partition] = stream;
    return stream;
  }

  /**
   * Acquires memory for the streams, and returns whether they may stay open. Most serializers
   * retain far less than they are charged for. So their records get only a quarter of what the
   * pages may hold, plus as much as opening the streams took, which amortizes that cost.
   */
  private boolean reserve() {
    long recordBytes =
        Math.max(HEAP_BYTES_PER_BYTE * (serializedBytes - firstRecordBytes), estimatedHeapBytes);
    if (recordBytes > output.runBytes() / 4 + openingBytes) {
      return false;
    }
    long wanted = recordBytes + openingBytes - MapOutputWriter.MIN_RUN_BYTES - acquiredBytes;
    if (wanted > 0) {
      wanted = Math.max(wanted, MapOutputWriter.ACQUIRE_STEP_BYTES);
      if (!memory.acquire(wanted)) {
        return false;
      }
      acquiredBytes += wanted;
    }
    return true;
  }

  /**
   * A stream's output. Stock Spark gives each stream a file of its own, so a serializer may write
   * from other threads, and this must lock.
   */
  private final class Target extends PartitionStream {
    Target(int partition) {
      super(OpenStreams.this.output, partition);
    }

    @Override
    @SuppressWarnings("NonAtomicVolatileUpdate") // Under the lock.
    public void write(byte[] bytes, int offset, int length) throws IOException {
      synchronized (output) {
        super.write(bytes, offset, length);
        serializedBytes += length;
      }
    }
  }
}
