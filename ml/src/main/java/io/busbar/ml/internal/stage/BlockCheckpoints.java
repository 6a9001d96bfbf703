package io.busbar.ml.internal.stage;

import java.io.Serializable;
import java.util.Iterator;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.apache.commons.collections4.IteratorUtils;
import org.apache.spark.SparkEnv;
import org.apache.spark.storage.BlockResult;
import org.apache.spark.storage.RDDBlockId;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Stores checkpoints on the executors' disks, as blocks of an empty RDD that the driver creates for
 * its id. A checkpoint can be too large for the driver, and dynamic allocation keeps executors that
 * hold blocks.
 */
@SuppressWarnings("deprecation") // JavaConverters is all that Scala 2.12 and 2.13 share.
final class BlockCheckpoints implements Checkpoints {
  static final int NO_RDD = -1;

  private static final ClassTag<byte[]> TYPE = ClassTag$.MODULE$.apply(byte[].class);
  private static final long MIN_POLL_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** The interval between polls of the driver, as a multiple of the time that a poll takes. */
  private static final int POLL_INTERVAL_FACTOR = 50;

  /** Caps the interval, so that one slow reply does not keep other jobs waiting for slots. */
  private static final long MAX_POLL_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  private final UUID attempt;
  private final int lastRdd;
  private final int nextRdd;
  private long nextPollNanos = System.nanoTime();

  BlockCheckpoints(UUID attempt, int lastRdd, int nextRdd) {
    this.attempt = attempt;
    this.lastRdd = lastRdd;
    this.nextRdd = nextRdd;
  }

  @Override
  public boolean isDue(FitStep step) {
    long start = System.nanoTime();
    if (start - nextPollNanos < 0) {
      return false;
    }
    boolean due = FitAttempt.shouldPause(attempt, step);
    long interval = POLL_INTERVAL_FACTOR * (System.nanoTime() - start);
    nextPollNanos =
        start + Math.max(MIN_POLL_INTERVAL_NANOS, Math.min(MAX_POLL_INTERVAL_NANOS, interval));
    return due;
  }

  @Override
  public void save(int part, Iterator<? extends Serializable> objects) {
    Iterator<byte[]> bytes = IteratorUtils.transformedIterator(objects, JavaSerialization::of);
    SparkEnv.get()
        .blockManager()
        .putIterator(
            new RDDBlockId(nextRdd, part),
            JavaConverters.asScalaIterator(bytes),
            StorageLevel.DISK_ONLY(),
            true,
            TYPE);
  }

  @Override
  public @Nullable Iterator<Object> load(int part) {
    Option<BlockResult> found =
        lastRdd == NO_RDD
            ? Option.empty()
            : SparkEnv.get().blockManager().get(new RDDBlockId(lastRdd, part), TYPE);
    return found.isEmpty()
        ? null
        : IteratorUtils.transformedIterator(
            JavaConverters.asJavaIterator(found.get().data()),
            bytes -> JavaSerialization.read((byte[]) bytes));
  }
}
