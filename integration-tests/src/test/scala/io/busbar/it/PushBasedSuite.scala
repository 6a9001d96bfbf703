package io.busbar.it

import io.busbar.bench.cluster.StandaloneCluster
import io.busbar.it.jobs.{FaultJobs, ServiceJobs}

/** Spark's push-based shuffle, which merges blocks in the shuffle service. */
class PushBasedSuite extends SparkSuite with Slow {
  override def settings = Seq(
    "spark.shuffle.service.enabled=true",
    s"spark.shuffle.service.port=${StandaloneCluster.freePort()}",
    "spark.shuffle.push.enabled=true",
    "spark.reducer.maxSizeInFlight=1g", // So that large blocks share a request.
    "spark.shuffle.push.maxBlockSizeToPush=8m",
    "spark.shuffle.push.minShuffleSizeToWait=0",
    "spark.shuffle.push.finalize.timeout=3s",
    "spark.serializer=org.apache.spark.serializer.KryoSerializer",
    "spark.testing=true",
    s"spark.test.home=${installation.sparkHome}"
  )

  test("merged chunks of Busbar's blocks give stock's rows") {
    val result = run(ServiceJobs.PUSH)
    result("mergedChunks").toInt should be > 0
    result("value") shouldBe sameAsStock(FaultJobs.UNHARMED)("value")
  }

  test("a damaged chunk blames its own merger") {
    value(ServiceJobs.READ_A_DAMAGED_CHUNK) should
      (startWith("localhost, partition 3") and include("checksum"))
  }

  test("the service gives a reader several ranges of one map") {
    value(ServiceJobs.READ_AROUND_GAPS_FROM_THE_SERVICE) shouldBe "600"
  }
}
