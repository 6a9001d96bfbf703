package io.busbar.ml.internal;

import io.busbar.ml.internal.data.LabelKind;
import io.busbar.ml.internal.rank.CachedInput;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.feature.InstanceBlock;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerUnpersistRDD;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.columnar.InMemoryRelation;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;
import scala.reflect.ClassTag$;

/**
 * Retains the last fit's input blocks, and so their copies on GPUs, for the next fit on the same
 * cached dataset. Hyperparameter search fits many times on one fold. The blocks are dropped when
 * the dataset is unpersisted, when a fit reads another input, or after a minute unused.
 * Thread-safe.
 */
final class GpuInputCache extends SparkListener {
  private static final int NOT_CACHED = -1;
  private static final Executor LATER = CompletableFuture.delayedExecutor(1, TimeUnit.MINUTES);

  private @Nullable Lease retained;

  /** Blocks that several fits may share. Each fit closes the lease once. */
  final class Lease implements AutoCloseable {
    private final JavaRDD<InstanceBlock> blocks;
    private final List<Object> key;
    private final int sourceRdd;
    private int users;
    private long endedUses;

    private Lease(JavaRDD<InstanceBlock> blocks, List<Object> key, int sourceRdd) {
      this.blocks = blocks;
      this.key = key;
      this.sourceRdd = sourceRdd;
    }

    /**
     * Runs a job that computes the blocks that are missing. Concurrent fits do so one at a time.
     */
    synchronized CachedInput cache(LabelKind labelKind) {
      return CachedInput.of(blocks, labelKind);
    }

    @Override
    public void close() {
      synchronized (GpuInputCache.this) {
        users--;
        long use = ++endedUses;
        if (retained == this) {
          LATER.execute(() -> expire(use));
        } else if (users == 0) {
          Fit.unpersist(blocks);
        }
      }
    }

    private void expire(long use) {
      synchronized (GpuInputCache.this) {
        if (retained == this && users == 0 && endedUses == use) {
          drop();
        }
      }
    }
  }

  /**
   * Persists {@code blocks}, or returns retained blocks of the same content.
   *
   * @param details everything besides the input that determines the blocks' content
   */
  static Lease lease(
      Fit.Input input, List<Object> details, JavaRDD<InstanceBlock> blocks, StorageLevel level) {
    var driver = BusbarDriverPlugin.of(blocks.context());
    boolean retains =
        input.forSolver()
            && driver.isPresent()
            && blocks.context().conf().contains("spark.task.resource.gpu.amount");
    LogicalPlan plan = retains ? input.dataset().queryExecution().optimizedPlan() : null;
    int sourceRdd = NOT_CACHED;
    List<Object> key = List.of();
    if (plan != null && onlyProjectsACache(plan)) {
      sourceRdd = cacheUnder(blocks.rdd());
      key =
          List.of(
              plan.canonicalized(),
              input.dataset().schema(),
              input.label(),
              input.features(),
              input.labelKind(),
              details,
              level);
    }
    return driver
        .map(side -> side.service(GpuInputCache.class, GpuInputCache::new))
        .orElseGet(GpuInputCache::new)
        .take(key, sourceRdd, () -> blocks.persist(level));
  }

  @Override
  public synchronized void onUnpersistRDD(SparkListenerUnpersistRDD event) {
    if (retained != null && retained.sourceRdd == event.rddId()) {
      drop();
    }
  }

  private synchronized Lease take(
      List<Object> key, int sourceRdd, Supplier<JavaRDD<InstanceBlock>> blocks) {
    Lease lease = retained;
    if (lease == null || lease.sourceRdd != sourceRdd || !lease.key.equals(key)) {
      drop();
      lease = new Lease(blocks.get(), key, sourceRdd);
      retained = sourceRdd == NOT_CACHED ? null : lease;
    }
    lease.users++;
    return lease;
  }

  private void drop() {
    if (retained != null && retained.users == 0) {
      Fit.unpersist(retained.blocks);
    }
    retained = null;
  }

  /**
   * Returns whether a plan is only deterministic projections of a cached relation. Projections are
   * allowed because MLlib casts the labels anew for each fit. A UDF is not, since it might return
   * other values each time.
   */
  private static boolean onlyProjectsACache(LogicalPlan plan) {
    if (plan instanceof Project project) {
      return project.deterministic()
          && !project.containsPattern(TreePattern.SCALA_UDF())
          && onlyProjectsACache(project.child());
    }
    return plan instanceof InMemoryRelation;
  }

  /**
   * Returns the id of the nearest persisted ancestor. A dataset that is cached again, as when its
   * table is refreshed, gets a new id.
   */
  private static int cacheUnder(RDD<?> blocks) {
    try {
      RDD<?> rdd = blocks;
      while (!rdd.getStorageLevel().isValid()) {
        rdd = rdd.firstParent(ClassTag$.MODULE$.Any());
      }
      return rdd.id();
    } catch (NoSuchElementException noParent) {
      return NOT_CACHED;
    }
  }
}
