package io.busbar.it

import io.busbar.it.jobs.{FaultJobs, Inspect, ServiceJobs}

class FallbackStorageSuite extends SparkSuite with Slow {
  override def options = Seq("--master", "local-cluster[1,1,1024]")
  override def settings = Seq(
    "spark.decommission.enabled=true",
    "spark.storage.decommission.enabled=true",
    "spark.storage.decommission.replicationReattemptInterval=500ms",
    s"spark.storage.decommission.fallbackStorage.path=file:$folder/fallback/"
  )

  test("the next executor reads output from fallback storage, with no map task run again") {
    value(Inspect.HANDLE) shouldBe "BusbarHandle"
    val result = run(ServiceJobs.DECOMMISSION_ALONE)
    (result("retriedStages"), result("mapTasks")) shouldBe ("0", "4")
    result("value") shouldBe value(FaultJobs.UNSHUFFLED)
  }
}

class DynamicAllocationSuite extends SparkSuite {
  override def settings = Seq(
    "spark.executor.cores=1",
    "spark.dynamicAllocation.enabled=true",
    "spark.dynamicAllocation.shuffleTracking.enabled=true",
    "spark.dynamicAllocation.initialExecutors=1",
    "spark.locality.wait=0",
    "spark.memory.offHeap.enabled=true",
    "spark.memory.offHeap.size=256m"
  )

  test("an executor that joins in the middle of a job fetches and serves, from the off-heap pool") {
    value(ServiceJobs.LATE_EXECUTOR) shouldBe sameAsStock(FaultJobs.UNHARMED)("value")
  }
}
