package io.busbar.collectives.spark.internal.stage;

import static java.util.Objects.requireNonNull;

import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ExecutorResourceRequest;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.resource.TaskResourceRequest;
import org.apache.spark.scheduler.cluster.SchedulerBackendUtils;

/** How many tasks of an RDD's stage can run at once, as Spark's scheduler counts them. */
final class ClusterSlots {
  private final SparkContext spark;
  private final ResourceProfile profile;

  ClusterSlots(RDD<?> rdd) {
    spark = rdd.context();
    var inStage = spark.dagScheduler().getShuffleDependenciesAndResourceProfiles(rdd)._2();
    profile = spark.dagScheduler().mergeResourceProfilesForStage(inStage);
  }

  /** Counts the slots of the executors that are there. */
  int count() {
    return spark.maxNumConcurrentTasks(profile);
  }

  /** Returns whether the stage may have so many, now or once all its executors have come. */
  boolean mayReach(int slots) {
    ResourceProfile defaults = spark.resourceProfileManager().defaultResourceProfile();
    return count() >= slots || promised(spark.getConf(), defaults, profile) >= slots;
  }

  /**
   * Counts the slots of the executors that the application has asked for. They have the default
   * profile, since only dynamic allocation brings others.
   */
  static long promised(SparkConf conf, ResourceProfile defaults, ResourceProfile stage) {
    String master = conf.get("spark.master");
    if (master.matches("local(\\[.*)?")) {
      return 0;
    }
    long perExecutor = stage.maxTasksPerExecutor(conf);
    if (!master.matches("(spark://|mesos://|local-cluster).*")) {
      return perExecutor
          * SchedulerBackendUtils.getInitialTargetExecutorNumber(
              conf, SchedulerBackendUtils.DEFAULT_NUMBER_EXECUTORS());
    }
    scala.Option<Object> limit =
        conf.get(org.apache.spark.internal.config.package$.MODULE$.CORES_MAX());
    int cores = limit.isDefined() ? (Integer) limit.get() : 0;
    ExecutorResourceRequest each = defaults.executorResourcesJMap().get(ResourceProfile.CORES());
    if (each != null) {
      return cores / each.amount() * perExecutor;
    }
    String cpus = ResourceProfile.CPUS();
    TaskResourceRequest task =
        stage.taskResourcesJMap().getOrDefault(cpus, defaults.taskResourcesJMap().get(cpus));
    return (long) (cores / requireNonNull(task).amount());
  }
}
