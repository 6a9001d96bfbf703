package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.compat.SqlInternals;
import io.busbar.shuffle.internal.format.RowEncoder;
import io.busbar.shuffle.internal.format.RowLayout;
import java.io.IOException;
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

  /** Encodes SQL rows without their serializer. */
  void writeRows(Iterator<Product2<Object, Object>> records, RowLayout layout) throws IOException {
    var encoder = new RowEncoder(layout);
    long bytes = 0;
    while (records.hasNext()) {
      Product2<Object, Object> record = records.next();
      int partition = partitioner.getPartition(record._1());
      UnsafeRow row = (UnsafeRow) record._2();
      output.addRow(
          partition, encoder, row.getBaseObject(), row.getBaseOffset(), row.getSizeInBytes());
      checksums.update(partition, record._1(), row);
      bytes += row.getSizeInBytes();
    }
    SqlInternals.addDataSize(dependency.serializer(), bytes);
  }

  /**
   * Serializes objects in the way that stock Spark would for this shuffle. Spark's writers differ
   * in which streams they open and in whether records may share an object, and a serializer may
   * depend on that.
   *
   * @param bypassThreshold the most partitions for which Spark keeps a stream open per partition
   */
  void writeObjects(
      Iterator<Product2<Object, Object>> records,
      TaskContext task,
      WriterMemory memory,
      int bypassThreshold) {
    Serializer serializer = dependency.serializer();
    boolean wide = partitioner.numPartitions() > bypassThreshold;
    if (dependency.mapSideCombine()) {
      writeSorted(records, task);
    } else if ((wide || serializer.getClass() == KryoSerializer.class)
        && serializer.supportsRelocationOfSerializedObjects()) {
      writeThroughOneStream(records);
    } else if (wide) {
      writeSorted(records, task);
    } else {
      writeThroughStreamPerPartition(records, memory);
    }
  }

  static void serialize(Object key, Object value, SerializationStream stream) {
    stream.writeKey(key, ANY);
    stream.writeValue(value, ANY);
  }

  /** A serializer may count on a flush before its close, since stock Spark's writer gives one. */
  static void finish(SerializationStream stream) {
    stream.flush();
    stream.close();
  }

  /**
   * Writes all partitions through one stream, for a serializer that supports relocation of its
   * records. Bytes that it writes outside any record are dropped.
   */
  private void writeThroughOneStream(Iterator<Product2<Object, Object>> records) {
    PartitionStream target = new PartitionStream(output, PartitionStream.NONE);
    SerializationStream stream = dependency.serializer().newInstance().serializeStream(target);
    while (records.hasNext()) {
      Product2<Object, Object> record = records.next();
      target.partition = partitioner.getPartition(record._1());
      write(record, target.partition, stream);
      stream.flush();
      checksums.update(target.partition, record._1(), record._2());
    }
    target.partition = PartitionStream.NONE;
    stream.close();
  }

  private void writeThroughStreamPerPartition(
      Iterator<Product2<Object, Object>> records, WriterMemory memory) {
    var streams =
        new OpenStreams(
            dependency.serializer().newInstance(), partitioner.numPartitions(), output, memory);
    memory.setSpillable(streams);
    try {
      while (records.hasNext()) {
        Product2<Object, Object> record = records.next();
        int partition = partitioner.getPartition(record._1());
        streams.write(partition, record._1(), record._2());
        checksums.update(partition, record._1(), record._2());
      }
      streams.close();
    } finally {
      memory.setSpillable(output::spill);
      streams.release();
    }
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
          SerializationStream stream =
              serializer.serializeStream(new PartitionStream(output, partition));
          while (group._2().hasNext()) {
            write(group._2().next(), partition, stream);
          }
          finish(stream);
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
    serialize(record._1(), record._2(), stream);
  }
}
