package io.busbar.it

import io.busbar.it.jobs.{FaultyStorage, SurvivalJobs, SurvivalSoakJobs}
import io.busbar.plugin.internal.status.CopyMetrics

/**
 * Runs shuffles through many faults. Spark may retry without limit, so every job that it can retry
 * must finish.
 */
abstract class SurvivalSoakSuite(mode: String*) extends SurvivalSuite {
  private def faults = Integer.getInteger("busbar.test.soakFaults", 0).toInt

  override def needs = super.needs :+ new Need("bin/busbar test --soak", faults > 0)

  override def sharesDriver = false

  override def settings = super.settings ++ mode ++ Seq(
    "spark.decommission.enabled=true",
    "spark.storage.decommission.enabled=true",
    "spark.task.maxFailures=1000",
    "spark.stage.maxConsecutiveAttempts=1000",
    "spark.deploy.maxExecutorRetries=-1",
    "spark.busbar.timeout=5s",
    "spark.busbar.memory.limit=48m"
  )

  test("under kills, stops and notices no row is wrong, no job hangs, and nothing is left") {
    val seed = Integer.getInteger("busbar.test.soakSeed", 1)
    for ((count, round) <- (1 to faults).grouped(25).map(_.size).zipWithIndex) {
      val result = run(SurvivalSoakJobs.SOAK.on(s"${seed + round} $count"))
      info(s"${result("value")}; stages were retried ${result("retriedStages")} times")
    }
    val saved = metric(CopyMetrics.SAVED_TASKS)
    info(s"$saved map tasks were saved")
    saved should be > 0L
    value(SurvivalJobs.CLEAN_UP) shouldBe "empty"
  }
}

class HandOverSoakSuite extends SurvivalSoakSuite

class ReplicationSoakSuite extends SurvivalSoakSuite("spark.busbar.shuffle.replication=2")

class StorageSoakSuite extends SurvivalSoakSuite {
  private def storage = folder.resolve("storage")

  override def settings = super.settings ++ Seq(
    s"spark.busbar.shuffle.storage=faulty://$storage",
    s"spark.hadoop.fs.faulty.impl=${classOf[FaultyStorage].getName}",
    s"spark.hadoop.${FaultyStorage.MARKER}=$folder/broken"
  )

  test("the storage was read, and is empty after the application") {
    metric(CopyMetrics.RESTORED) should be > 0L
    stopApplication()
    storage.toFile.list shouldBe empty
  }
}
