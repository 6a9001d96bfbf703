package io.busbar.shuffle.internal.driver;

import io.busbar.plugin.internal.compat.SparkEnvAttachments;
import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkEnv;
import org.apache.spark.shuffle.api.ShuffleDriverComponents;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO;
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDriverComponents;

/**
 * Spark's local-disk shuffle storage, with a driver side that tells {@link CopyService} of lost
 * executors and removed shuffles. The plugin sets it; users do not.
 */
public final class BusbarShuffleDataIO extends LocalDiskShuffleDataIO {
  public static final String KEY = "spark.shuffle.sort.io.plugin.class";

  public BusbarShuffleDataIO(SparkConf conf) {
    super(conf);
  }

  @Override
  public ShuffleDriverComponents driver() {
    return new Components(SparkEnvAttachments.find(SparkEnv.get(), CopyService.class));
  }

  private static final class Components extends LocalDiskShuffleDriverComponents {
    /** Empty if the setting came from elsewhere, such as the checkpoint of a streaming job. */
    private final Optional<CopyService> service;

    Components(Optional<CopyService> service) {
      this.service = service;
    }

    /**
     * Spark has one flag for all shuffles, but some outputs have copies and others do not. So the
     * answer depends on which of Spark's three callers asks. Any other gets stock's.
     */
    @Override
    public boolean supportsReliableStorage() {
      Class<?> caller =
          StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass();
      if (service.isEmpty()) {
        return false;
      }
      return switch (caller.getName()) {
        case "org.apache.spark.scheduler.DAGScheduler" -> {
          // It is about to drop the outputs at a lost executor. Those with copies move away first.
          service.get().moveStatuses();
          yield false;
        }
        case "org.apache.spark.scheduler.TaskSetManager" -> service.get().savesFinishedTasks();
        case "org.apache.spark.SparkContext" -> service.get().replacesShuffleTracking();
        default -> false;
      };
    }

    @Override
    public void removeShuffle(int shuffleId, boolean blocking) {
      service.ifPresent(copies -> copies.removeShuffle(shuffleId));
      super.removeShuffle(shuffleId, blocking);
    }

    @Override
    public void cleanupApplication() {
      service.ifPresent(CopyService::stop);
      super.cleanupApplication();
    }
  }
}
