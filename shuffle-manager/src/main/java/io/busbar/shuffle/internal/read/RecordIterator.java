package io.busbar.shuffle.internal.read;

import io.busbar.shuffle.internal.format.FrameReader;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.spark.TaskContext;
import org.apache.spark.shuffle.ShuffleReadMetricsReporter;
import org.jspecify.annotations.Nullable;
import scala.Product2;
import scala.collection.AbstractIterator;

/**
 * The base of the iterators over a reader's records. It counts them for the task's metrics, and
 * releases the fetched data after the last.
 */
abstract class RecordIterator extends AbstractIterator<Product2<Object, Object>> {
  final FrameReader frames;
  long count;

  private final TaskContext task;
  private final ShuffleReadMetricsReporter metrics;
  private long reported;

  /**
   * The task's completion listener reaches this reader only through here. It is cleared when the
   * reader finishes, so that a task with thousands of readers does not retain them all.
   */
  private final AtomicReference<@Nullable RecordIterator> unfinished = new AtomicReference<>();

  RecordIterator(FrameReader frames, TaskContext task, ShuffleReadMetricsReporter metrics) {
    this.frames = frames;
    this.task = task;
    this.metrics = metrics;
  }

  /** Reads the next frame. Task kills are checked and metrics updated here, not once per record. */
  final int readFrame(byte[] into, int offset) {
    task.killTaskIfInterrupted();
    report();
    return frames.read(into, offset);
  }

  /** Ensures that {@link #finish} runs when the task ends, if the reader has stopped early. */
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
