package io.busbar.collectives.spark.internal.stage;

import io.busbar.collectives.internal.group.CallListener;
import io.busbar.collectives.internal.group.RankEndpoint;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.collectives.internal.shm.ShmRingBuffers;
import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.collectives.spark.internal.metrics.CollectiveMetrics;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.transport.internal.TrafficCounters;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.serializer.KryoSerializer;

/** An executor's memory, transport and settings, as its communicators see them. */
final class ExecutorResources implements RankResources {
  private static final String PURPOSE = "collectives";

  private final ExecutorRuntime runtime;
  private final AssignedGpu assigned;
  private final Tuning tuning;
  private final CallListener listener;

  /** The task's, which has the user's classes. */
  private final ClassLoader loader = Thread.currentThread().getContextClassLoader();

  ExecutorResources(ExecutorRuntime runtime, TaskContext task) {
    listener = CollectiveMetrics.listenerOf(runtime, task);
    this.runtime = runtime;
    assigned = runtime.gpus().of(task);
    SparkConf conf = runtime.settings().conf();
    tuning =
        new Tuning(
            switch (CollectiveSettings.ALGORITHM
                .in(conf)
                .orElse(CollectiveSettings.AllReduce.AUTO)) {
              case AUTO -> Algorithm.AUTO;
              case BUTTERFLY -> Algorithm.BUTTERFLY;
              case HALVING_DOUBLING -> Algorithm.HALVING_DOUBLING;
              case RING -> Algorithm.RING;
              case DIRECT -> Algorithm.DIRECT;
            },
            CollectiveSettings.DETERMINISTIC.in(conf).orElse(false));
  }

  @Override
  public Tuning tuning() {
    return tuning;
  }

  @Override
  public CallListener listener() {
    return listener;
  }

  @Override
  public RankEndpoint openEndpoint() {
    return new RankEndpoint(
        runtime.transport().open(PURPOSE),
        runtime.sharesMemory() ? ShmRingBuffers.newInbox() : null);
  }

  @Override
  public void countSharedMemory(long inExecutor, long betweenExecutors) {
    if (inExecutor > 0) {
      runtime.transport().traffic().add(PURPOSE, TrafficCounters.SAME_EXECUTOR, inExecutor);
    }
    if (betweenExecutors > 0) {
      runtime.transport().traffic().add(PURPOSE, runtime.mappedPath(), betweenExecutors);
    }
  }

  @Override
  public void countPolled(long bytes) {
    runtime.transport().traffic().add(PURPOSE, TrafficCounters.POLLED, bytes);
  }

  @Override
  public void countLeased(long bytes) {
    runtime.transport().traffic().add(PURPOSE, TrafficCounters.SHARED_GPU, bytes);
  }

  @Override
  public Codec newCodec() {
    return new SparkCodec(
        new KryoSerializer(runtime.settings().conf()).setDefaultClassLoader(loader));
  }

  @Override
  public boolean hasGpu() {
    return assigned.gpu() != null;
  }

  @Override
  public Gpu gpu() {
    return assigned.require();
  }

  @Override
  public BufferPool poolOf(MemoryKind kind) {
    return switch (kind) {
      case HOST -> runtime.collectivesPool();
      case PINNED -> gpu().pinnedPool();
      case DEVICE -> gpu().devicePool();
    };
  }

  /**
   * Gives back the slabs behind users' large buffers, which later tasks may need for other ends.
   */
  void returnMemory() {
    for (MemoryKind kind : hasGpu() ? List.of(MemoryKind.values()) : List.of(MemoryKind.HOST)) {
      if (poolOf(kind).reservedBytes() > runtime.settings().transferBytes()) {
        poolOf(kind).trim();
      }
    }
  }
}
