package io.busbar.shuffle.internal.write;

import io.busbar.shuffle.internal.compat.CoreInternals;
import io.busbar.shuffle.internal.format.BusbarHandle;
import io.busbar.shuffle.internal.format.RowLayout;
import java.io.IOException;
import java.util.Arrays;
import org.apache.spark.TaskContext;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.shuffle.ShuffleWriteMetricsReporter;
import org.apache.spark.shuffle.ShuffleWriter;
import org.apache.spark.storage.BlockManagerId;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.Product2;
import scala.collection.Iterator;

/**
 * The {@link ShuffleWriter} of a map task. It passes the records to a {@link RecordWriter}, commits
 * the {@link MapOutputWriter}, and reports the map status and the metrics to Spark.
 */
public final class BusbarShuffleWriter extends ShuffleWriter<Object, Object> {
  private final BusbarHandle handle;
  private final long mapId;
  private final MapOutputWriter output;
  private final MapOutputWriter.Observer observer;
  private final TaskContext task;
  private final ShuffleWriteMetricsReporter metrics;
  private final BlockManagerId location;
  private final int bypassThreshold;
  private @Nullable MapStatus status;
  private long[] lengths = new long[0];
  private boolean stopped;

  public BusbarShuffleWriter(
      BusbarHandle handle,
      long mapId,
      MapOutputWriter output,
      MapOutputWriter.Observer observer,
      TaskContext task,
      ShuffleWriteMetricsReporter metrics,
      BlockManagerId location,
      int bypassThreshold) {
    this.bypassThreshold = bypassThreshold;
    this.handle = handle;
    this.mapId = mapId;
    this.output = output;
    this.observer = observer;
    this.task = task;
    this.metrics = metrics;
    this.location = location;
  }

  @Override
  public void write(Iterator<Product2<Object, Object>> records) throws IOException {
    try (output) {
      var memory = new WriterMemory(task.taskMemoryManager(), output::spill);
      output.chargeTo(memory);
      var checksums = CoreInternals.rowChecksums(handle.dependency());
      var writer = new RecordWriter(handle.dependency(), output, checksums);
      RowLayout layout = handle.rows();
      if (layout != null) {
        writer.writeRows(records, layout);
      } else {
        writer.writeObjects(records, task, memory, bypassThreshold);
      }

      long start = System.nanoTime();
      MapOutputWriter.Result result = output.commit(observer);
      lengths = result.lengths();
      status = CoreInternals.mapStatus(location, result.reportedSizes(), mapId, checksums);
      metrics.incWriteTime(System.nanoTime() - start);
      metrics.incRecordsWritten(result.records());
      metrics.incBytesWritten(Arrays.stream(lengths).sum());
      task.taskMetrics().incMemoryBytesSpilled(output.spilledMemoryBytes());
      task.taskMetrics().incDiskBytesSpilled(output.spilledDiskBytes());
      task.taskMetrics().incPeakExecutionMemory(output.peakBytes());
    }
  }

  @Override
  public Option<MapStatus> stop(boolean success) {
    boolean first = !stopped;
    stopped = true;
    if (first && !success) {
      output.discard();
    }
    return Option.apply(first && success ? status : null);
  }

  @Override
  public long[] getPartitionLengths() {
    return lengths;
  }
}
