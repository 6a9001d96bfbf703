package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.format.FrameReader;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import scala.Product2;
import scala.collection.AbstractIterator;

/** The records of a reader's blocks. It counts them, and frees the fetches after the last. */
abstract class Records extends AbstractIterator<Product2<Object, Object>> {
  final FrameReader frames;
  long count;

  private final TaskContext task;
  private final ShuffleReadMetricsReporter metrics;
  private long reported;

  Records(FrameReader frames, TaskContext task, ShuffleReadMetricsReporter metrics) {
    this.frames = frames;
    this.task = task;
    this.metrics = metrics;
  }

  /** Reads the next frame. Kills and metrics are seen to here, and not once a record. */
  final int readFrame(byte[] into, int offset) {
    task.killTaskIfInterrupted();
    report();
    return frames.read(into, offset);
  }

  /** Also called when the task ends, for a reader that stopped early. */
  final void finish() {
    frames.close();
    report();
    task.taskMetrics().mergeShuffleReadMetrics();
  }

  private void report() {
    metrics.incRecordsRead(count - reported);
    reported = count;
  }
}
