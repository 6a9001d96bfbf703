package io.busbar.it

import io.busbar.it.jobs.CollectiveJobs

/**
 * Two executors of two cores, whose tasks take both unless their stage's profile says otherwise.
 */
class ResourceProfileSuite extends SparkSuite with Slow {
  override def options = Seq("--master", "local-cluster[2,2,1024]")
  override def settings = Seq(
    "spark.executor.cores=2",
    "spark.task.cpus=2",
    "spark.executor.instances=100", // A standalone cluster ignores it.
    "spark.scheduler.resource.profileMergeConflicts=true",
    "spark.busbar.collectives.slotTimeout=1s"
  )

  test(
    "a barrier stage has the slots of its resource profile, which its input or its result brings"
  ) {
    error(CollectiveJobs.WITH_A_PROFILE.on("3")) should include("3 ranks, but the cluster has 2")
    for (place <- Seq("parent", "self"))
      value(CollectiveJobs.WITH_A_PROFILE.on(s"4 $place=1")) shouldBe "4"
    error(CollectiveJobs.WITH_A_PROFILE.on("5 parent=1")) should include("but the cluster has 4")
    error(CollectiveJobs.WITH_A_PROFILE.on("3 parent=1 self=2")) should include(
      "but the cluster has 2"
    )
  }
}
