package io.busbar.it

import io.busbar.it.jobs.{FaultJobs, Inspect, SqlJobs}

/** Shuffles under Spark's authentication, and its encryption of the network and of files. */
class SecuritySuite extends SparkSuite {
  override def settings = Seq(
    "spark.authenticate=true",
    "spark.authenticate.secret=only-for-this-test",
    "spark.network.crypto.enabled=true",
    "spark.io.encryption.enabled=true",
    "spark.shuffle.compress=false",
    "spark.busbar.memory.limit=8m",
    "spark.cleaner.referenceTracking=false"
  )

  test("encrypted output gives stock's rows in batched fetches, and leaves no clear text") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE)
    sameAsStock(FaultJobs.UNHARMED)
    value(Inspect.LEAST_DISK_MIB).toInt should be > 0
    value(Inspect.CLEAR_TEXT_FILES) should fullyMatch regex "0 of [1-9].*"
  }

  test(
    "an executor listens on Spark's port and Busbar's Netty port, and on none of UCX's",
    Needs.command("ss")
  ) {
    val listening = sys.process.Process("ss -Hltnp").!!.linesIterator.toSeq
    for (pid <- value(Inspect.PIDS).drop(1).dropRight(1).split(", ")) {
      listening.filter(_.contains(s"pid=$pid,")) should have size 2
    }
  }

  test("Netty carries fetches under authentication and encryption") {
    value(FaultJobs.DROP_THE_CONNECTION) shouldBe sameAsStock(FaultJobs.UNHARMED, "netty")(
      "value"
    )
  }
}
