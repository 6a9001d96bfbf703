package io.busbar.it

import io.busbar.it.jobs.{Inspect, ServiceJobs}

/** An executor stays within its container's memory while it holds a large shuffle. */
class ContainerSuite extends SparkSuite with Slow {
  // The whole heap is resident, so only the overhead is left for everything else.
  override def settings = Seq(
    "spark.executor.extraJavaOptions=-Xms1g -XX:+AlwaysPreTouch",
    "spark.cleaner.referenceTracking=false"
  )

  test("ten times the memory limit is served from disk, inside the container") {
    value(Inspect.PIDS)
    val result = run(ServiceJobs.LARGE)
    result("value") shouldBe "[2900000,0]"
    result("bytesWritten").toLong should be > 2 * 10 * (128L << 20)
    value(Inspect.LEAST_DISK_MIB).toInt should be > 500
    val peak = value(Inspect.PEAK_RESIDENT_MIB).toInt
    info(s"peak resident memory: $peak MiB")
    peak should be <= 1024 + 384
  }
}
