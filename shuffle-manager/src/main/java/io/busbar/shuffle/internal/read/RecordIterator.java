package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.format.FrameReader;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.collection.AbstractIterator;

/** The records of a reader's blocks. It counts them, and frees the fetches after the last. */
abstract class RecordIterator extends AbstractIterator<Product2<Object, Object>> {
  final FrameReader frames;
  long count;

  private final TaskContext task;
  private final ShuffleReadMetricsReporter metrics;
  private long reported;

  /** Holds this reader until it has finished, and no longer: a task may read thousands. */
  private final AtomicReference<@Nullable RecordIterator> unfinished = new AtomicReference<>();

  RecordIterator(FrameReader frames, TaskContext task, ShuffleReadMetricsReporter metrics) {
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

  /** Sees to it that a reader that stops early is finished when its task ends. */
  final void finishOnTaskCompletion() {
    AtomicReference<@Nullable RecordIterator> reader = unfinished;
    reader.set(this);
    task.addTaskCompletionListener(
        (org.apache.spark.util.TaskCompletionListener)
            ended -> Optional.ofNullable(reader.get()).ifPresent(RecordIterator::finish));
  }

  final void finish() {
    unfinished.set(null);
    frames.close();
    report();
    task.taskMetrics().mergeShuffleReadMetrics();
  }

  private void report() {
    metrics.incRecordsRead(count - reported);
    reported = count;
  }
}
