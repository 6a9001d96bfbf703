package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.compat.SqlInternals;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Objects;
import org.apache.spark.Partitioner;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.KryoSerializer;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.util.collection.ExternalSorter;
import scala.Product2;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Serializes a map task's records into its output, in the cheapest way that their serializer
 * allows. Records are serialized at once, because Spark reuses their objects.
 */
final class RecordWriter {
  /** An open stream costs kilobytes, and Java's holds on to the objects that it has written. */
  private static final int MAX_OPEN_STREAMS = 256;

  private static final ClassTag<Object> ANY = ClassTag$.MODULE$.apply(Object.class);

  private final ShuffleDependency<Object, Object, Object> dependency;
  private final Partitioner partitioner;
  private final MapOutputWriter output;
  private final CoreInternals.RowChecksums checksums;

  RecordWriter(
      ShuffleDependency<Object, Object, Object> dependency,
      MapOutputWriter output,
      CoreInternals.RowChecksums checksums) {
    this.dependency = dependency;
    this.partitioner = dependency.partitioner();
    this.output = output;
    this.checksums = checksums;
  }

  /** Copies rows as bytes. */
  void writeRows(Iterator<Product2<Object, Object>> records) throws IOException {
    long bytes = 0;
    while (records.hasNext()) {
      Product2<Object, Object> record = records.next();
      int partition = partitioner.getPartition(record._1());
      UnsafeRow row = (UnsafeRow) record._2();
      output.addSized(partition, row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
      checksums.update(partition, record._1(), row);
      bytes += row.getSizeInBytes();
    }
    SqlInternals.addDataSize(dependency.serializer(), bytes);
  }

  void writeObjects(Iterator<Product2<Object, Object>> records, TaskContext task)
      throws IOException {
    Serializer serializer = dependency.serializer();
    boolean wide = partitioner.numPartitions() > MAX_OPEN_STREAMS;
    if (dependency.mapSideCombine()) {
      writeSorted(records, task);
    } else if ((wide || serializer instanceof KryoSerializer)
        && serializer.supportsRelocationOfSerializedObjects()) {
      writeThroughOneStream(records);
    } else if (wide) {
      writeSorted(records, task);
    } else {
      writeThroughStreamPerPartition(records);
    }
  }

  /** For a serializer whose records mean the same wherever they are put. */
  private void writeThroughOneStream(Iterator<Product2<Object, Object>> records) {
    PartitionStream target = new PartitionStream(0);
    SerializationStream stream = dependency.serializer().newInstance().serializeStream(target);
    while (records.hasNext()) {
      Product2<Object, Object> record = records.next();
      target.partition = partitioner.getPartition(record._1());
      write(record, target.partition, stream);
      stream.flush();
      checksums.update(target.partition, record._1(), record._2());
    }
    stream.close();
  }

  private void writeThroughStreamPerPartition(Iterator<Product2<Object, Object>> records) {
    SerializerInstance serializer = dependency.serializer().newInstance();
    SerializationStream[] streams = new SerializationStream[partitioner.numPartitions()];
    while (records.hasNext()) {
      Product2<Object, Object> record = records.next();
      int partition = partitioner.getPartition(record._1());
      if (streams[partition] == null) {
        streams[partition] = serializer.serializeStream(new PartitionStream(partition));
      }
      write(record, partition, streams[partition]);
      checksums.update(partition, record._1(), record._2());
    }
    Arrays.stream(streams).filter(Objects::nonNull).forEach(SerializationStream::close);
  }

  /** Lets Spark's sorter combine and group the records, and then writes a partition at a time. */
  private void writeSorted(Iterator<Product2<Object, Object>> records, TaskContext task) {
    ExternalSorter<Object, Object, Object> sorter =
        CoreInternals.mapSorter(task, dependency, checksums);
    try {
      sorter.insertAll(records);
      SerializerInstance serializer = dependency.serializer().newInstance();
      for (var groups = sorter.partitionedIterator(); groups.hasNext(); ) {
        Tuple2<Object, Iterator<Product2<Object, Object>>> group = groups.next();
        if (group._2().hasNext()) {
          int partition = (Integer) group._1();
          SerializationStream stream = serializer.serializeStream(new PartitionStream(partition));
          while (group._2().hasNext()) {
            write(group._2().next(), partition, stream);
          }
          stream.close();
        }
      }
      task.taskMetrics().incMemoryBytesSpilled(sorter.memoryBytesSpilled());
      task.taskMetrics().incDiskBytesSpilled(sorter.diskBytesSpilled());
      task.taskMetrics().incPeakExecutionMemory(sorter.peakMemoryUsedBytes());
    } finally {
      sorter.stop();
    }
  }

  private void write(Product2<Object, Object> record, int partition, SerializationStream stream) {
    output.countRecord(partition);
    stream.writeKey(record._1(), ANY);
    stream.writeValue(record._2(), ANY);
  }

  private final class PartitionStream extends OutputStream {
    private final byte[] single = new byte[1];
    int partition;

    PartitionStream(int partition) {
      this.partition = partition;
    }

    @Override
    public void write(int value) throws IOException {
      single[0] = (byte) value;
      write(single, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      output.addBytes(partition, bytes, offset, length);
    }
  }
}
