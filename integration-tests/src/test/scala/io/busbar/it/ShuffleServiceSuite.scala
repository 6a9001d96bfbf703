package io.busbar.it

import io.busbar.bench.cluster.Hosts
import io.busbar.it.jobs.{FaultJobs, RddJobs, SqlJobs, SurvivalJobs}
import io.busbar.plugin.internal.status.CopyMetrics

/** Shuffles with Spark's external shuffle service. */
class ShuffleServiceSuite extends StandaloneSuite(Hosts.single(), service = true) {
  // Else Spark's client would read this host's files itself, and never ask the service.
  override def settings =
    Seq("spark.shuffle.readHostLocalDisk=false", "spark.busbar.memory.limit=48m")

  test("Busbar writes, and fetches from live executors") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE)
    sameAsStock(RddJobs.NOTHING, remotePath = "")
    value(SqlJobs.BLOCKS_FETCHED.on("true")) should
      fullyMatch regex """\[(1 local, 2|2 local, 1) remote]"""
  }

  test("a dead executor's output comes from the service, with no map task run again") {
    val expected = sameAsStock(FaultJobs.UNHARMED)("value")
    val result = run(FaultJobs.KILL_AN_EXECUTOR)
    (result("value"), result("retriedStages"), result("mapTasks")) shouldBe (expected, "0", "4")
    value(SurvivalJobs.METRIC.on(CopyMetrics.COPIED)) shouldBe "0"
  }
}

class CopiesBesideAServiceSuite extends StandaloneSuite(Hosts.single(), service = true) with Slow {
  override def settings = Seq(
    "spark.busbar.shuffle.replication=2",
    s"spark.busbar.shuffle.storage=file://$folder/storage"
  )

  test("copies are made when asked for, and a dead executor costs no map task") {
    val expected = sameAsStock(FaultJobs.UNHARMED, remotePath = "")("value")
    val result = run(FaultJobs.KILL_AN_EXECUTOR)
    (result("value"), result("retriedStages"), result("mapTasks")) shouldBe (expected, "0", "4")
    for (metric <- Seq(CopyMetrics.COPIED, CopyMetrics.UPLOADED))
      value(SurvivalJobs.METRIC.on(metric)).toInt should be >= 4
  }
}
