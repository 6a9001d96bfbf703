package io.busbar.it

import io.busbar.it.jobs.{FaultJobs, Job, RddJobs}

/** Shuffles during which an executor stops or dies, or a connection drops. */
class ShuffleFaultSuite extends SparkSuite {
  override def settings = Seq("spark.busbar.timeout=3s", "spark.shuffle.io.retryWait=1s")

  private lazy val expected = sameAsStock(FaultJobs.UNHARMED)("value")

  private def survives(job: Job): Map[String, String] = {
    val answer = expected
    val result = run(job)
    result("value") shouldBe answer
    result
  }

  test("a peer that is stopped past the deadline and resumes damages nothing") {
    survives(FaultJobs.STOP_THE_PEER)("retriedStages") shouldBe "0"
    sameAsStock(RddJobs.KRYO, remotePath = ".+")
  }

  test("a killed executor gives a stage retry and the right answer") {
    survives(FaultJobs.KILL_AN_EXECUTOR)("retriedStages").toInt should be > 0
  }

  test("a fetch resumes after its connection drops, with no stage retry") {
    val result = survives(FaultJobs.DROP_THE_CONNECTION)
    (result("retriedStages"), result("mapTasks")) shouldBe ("0", "4")
  }

  test("output that is not deterministic is redone whole") {
    survives(FaultJobs.KILL_AN_EXECUTOR_UNDER_UNORDERED_OUTPUT)("retriedStages").toInt should be > 0
  }
}
