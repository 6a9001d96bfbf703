package io.busbar.collectives.spark.internal.gang;

import io.busbar.plugin.internal.Settings;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.resource.ExecutorResourceRequest;
import org.apache.spark.resource.ResourceProfile;

/**
 * The slots of one resource profile under dynamic allocation.
 *
 * @param limit the most that there can be, as far as is known
 * @param advice a sentence on a setting that keeps the cluster from growing, or nothing
 */
record SlotCapacity(int slots, long limit, String limitingSetting, String advice) {
  private static final String MAX_EXECUTORS = "spark.dynamicAllocation.maxExecutors";
  private static final String MAX_CORES = "spark.cores.max";
  private static final String RATIO = "spark.dynamicAllocation.executorAllocationRatio";

  static SlotCapacity of(SparkContext spark, Settings settings, int profileId) {
    SparkConf conf = settings.conf();
    ResourceProfile profile = spark.resourceProfileManager().resourceProfileFromId(profileId);
    int slots = spark.maxNumConcurrentTasks(profile);
    long maxExecutors = settings.number(MAX_EXECUTORS).longValue();
    long perExecutor = profile.maxTasksPerExecutor(conf);
    String advice =
        settings.number(RATIO).doubleValue() < 1
            ? " Spark asks for too few executors unless " + RATIO + " is 1."
            : "";
    if (!spark.master().matches("(spark://|local-cluster).*")) {
      return new SlotCapacity(slots, maxExecutors * perExecutor, MAX_EXECUTORS, advice);
    }
    long maxCores =
        conf.contains(MAX_CORES) ? settings.number(MAX_CORES).longValue() : Integer.MAX_VALUE;
    ExecutorResourceRequest cores = profile.executorResourcesJMap().get(ResourceProfile.CORES());
    if (cores == null) {
      // Each executor takes all the cores of its worker, so only those that are there can tell.
      int executors = spark.statusTracker().getExecutorInfos().length - 1;
      boolean isFull = executors >= maxExecutors && slots >= executors;
      return isFull && slots <= maxCores
          ? new SlotCapacity(slots, slots, MAX_EXECUTORS, advice)
          : new SlotCapacity(slots, maxCores, MAX_CORES, advice);
    }
    long affordable = maxCores / cores.amount();
    return affordable < maxExecutors
        ? new SlotCapacity(slots, affordable * perExecutor, MAX_CORES, advice)
        : new SlotCapacity(slots, maxExecutors * perExecutor, MAX_EXECUTORS, advice);
  }
}
