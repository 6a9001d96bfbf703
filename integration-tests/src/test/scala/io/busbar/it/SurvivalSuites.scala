package io.busbar.it

import io.busbar.it.jobs.{Job, SurvivalJobs}
import io.busbar.plugin.internal.status.CopyMetrics

/** A suite of three executors, which its jobs end and the cluster replaces. */
abstract class SurvivalSuite extends SparkSuite {
  override def options = Seq("--master", "local-cluster[3,1,1024]")
  override def settings = Seq("spark.locality.wait=0")

  protected lazy val expected: String = value(SurvivalJobs.UNHARMED)

  protected def metric(name: String): Long = value(SurvivalJobs.METRIC.on(name)).toLong

  /** Checks the rows, and that no finished map task and no stage ran again. */
  protected def survives(job: Job): Map[String, String] = {
    val answer = expected
    val saved = metric(CopyMetrics.SAVED_TASKS)
    val result = run(job)
    (result("value"), result("retriedStages"), result("mapTasks")) shouldBe
      (answer, "0", s"${SurvivalJobs.MAPS}")
    metric(CopyMetrics.SAVED_TASKS) should be > saved
    result
  }
}

/** With no setting of Busbar's, an executor that is told to go hands its output over. */
class HandOverSuite extends SurvivalSuite with Slow {
  override def settings = super.settings ++ Seq(
    "spark.decommission.enabled=true",
    "spark.storage.decommission.enabled=true"
  )

  for (
    (when, job) <- Seq(
      "between stages" -> SurvivalJobs.BETWEEN_STAGES,
      "in the map stage" -> SurvivalJobs.IN_THE_MAP_STAGE,
      "in the reduce stage" -> SurvivalJobs.IN_THE_REDUCE_STAGE
    )
  ) test(s"SIGTERM $when costs no map task") { survives(job.on("terminate")) }

  test("a decommissioned executor costs no map task, though readers remember its address") {
    survives(SurvivalJobs.DECOMMISSIONED)
  }

  test("a killed executor's map tasks run again") {
    val answer = expected
    val result = run(SurvivalJobs.BETWEEN_STAGES.on("kill"))
    result("value") shouldBe answer
    result("mapTasks").toInt should be > SurvivalJobs.MAPS
  }

  test("no copy outlives its shuffle") { value(SurvivalJobs.CLEAN_UP) shouldBe "empty" }
}

class ReplicationSuite extends SurvivalSuite {
  override def settings = super.settings :+ "spark.busbar.shuffle.replication=2"

  test("a kill in the map stage costs no finished map task") {
    survives(SurvivalJobs.IN_THE_MAP_STAGE.on("kill"))
  }

  test("a kill in the reduce stage costs no map task", Needs.SlowFlag) {
    survives(SurvivalJobs.IN_THE_REDUCE_STAGE.on("kill"))
  }

  test("a kill between stages costs no map task", Needs.SlowFlag) {
    survives(SurvivalJobs.BETWEEN_STAGES.on("kill"))
  }

  test("lost copies are made anew, so all executors may die in turn", Needs.SlowFlag) {
    survives(SurvivalJobs.ONE_AFTER_ANOTHER.on("kill"))
  }

  test("a shuffle that is left to stock Spark recovers as it does there", Needs.SlowFlag) {
    value(SurvivalJobs.BESIDE_A_STOCK_SHUFFLE.on("kill")) shouldBe s"$expected, lost 0"
  }

  test("readers see no mix of a retried stage's attempts", Needs.SlowFlag) {
    val answer = expected
    val result = run(SurvivalJobs.RANDOM_OUTPUT)
    result("value") shouldBe answer
    result("retriedStages").toInt should be > 0
  }

  test("adaptive execution reads parts of a skewed partition from copies", Needs.SlowFlag) {
    val answer = value(SurvivalJobs.SKEWED_JOIN)
    answer should endWith("true")
    val result = run(SurvivalJobs.SKEWED_JOIN.on("kill"))
    (result("value"), result("retriedStages")) shouldBe (answer, "0")
  }

  test("no copy outlives its shuffle", Needs.SlowFlag) {
    value(SurvivalJobs.CLEAN_UP) shouldBe "empty"
  }
}

class NoRoomForCopiesSuite extends SurvivalSuite with Slow {
  override def settings =
    super.settings ++ Seq(
      "spark.busbar.shuffle.replication=2",
      "spark.busbar.shuffle.copies.limit=0"
    )

  test("a job goes on without copies, and one warning says so") {
    val answer = expected
    value(SurvivalJobs.BETWEEN_STAGES.on("kill")) shouldBe answer
    "executors have no room".r.findAllIn(driverLog) should have size 1
  }
}

abstract class IdleClusterSuite(extra: String*) extends SurvivalSuite {
  override def settings = super.settings ++ extra ++ Seq(
    "spark.executor.cores=1",
    "spark.dynamicAllocation.enabled=true",
    "spark.dynamicAllocation.initialExecutors=3",
    "spark.dynamicAllocation.executorIdleTimeout=3s"
  )
}

class ShrinkingSuite extends IdleClusterSuite with Slow {
  test("three idle executors become one, which has all the output") {
    survives(SurvivalJobs.IDLE.on("1"))
  }

  test("an executor with a cached block stays") {
    value(SurvivalJobs.IDLE_WITH_A_CACHE) shouldBe expected
  }
}

/** The same jar on another release of Spark, whose scheduler and allocation Busbar reaches into. */
abstract class SurvivalOnARelease(override val release: String)
    extends IdleClusterSuite("spark.busbar.shuffle.replication=2")
    with Slow {
  test(s"Spark $release survives a kill") { survives(SurvivalJobs.IN_THE_MAP_STAGE.on("kill")) }
  test(s"Spark $release shrinks to two executors") { survives(SurvivalJobs.IDLE.on("2")) }
}

class Survival35Suite extends SurvivalOnARelease("3.5.10")
class Survival40Suite extends SurvivalOnARelease("4.0.5")
class Survival42Suite extends SurvivalOnARelease("4.2.1")
class Survival43Suite extends SurvivalOnARelease("4.3.0")
