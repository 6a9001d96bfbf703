package io.busbar.it

import io.busbar.it.jobs.MlSharingJobs._
import io.busbar.it.jobs.{MlJobs, SwitchJobs}
import org.scalatest.concurrent.Eventually
import org.scalatest.time.SpanSugar._

/** Fits that share a cluster of two slots with other jobs. */
trait MlSharingCases extends TreesAndAls with Eventually {
  for (fit <- Seq(s"small $Boosted maxIter=1000000", s"ratings $Als maxIter=1000000"))
    test(s"another job runs beside a fit, which later takes its slots again: $fit") {
      val before = driverLog.length
      def paused(ranks: Int) = eventually(timeout(1.minute), interval(200.millis)) {
        driverLog.drop(before) should include(s"has paused on $ranks ranks")
      }
      value(ENDLESS_FIT.on(fit)) shouldBe "true"
      try {
        do value(OTHER_JOB) shouldBe "10" while (!driverLog.drop(before).contains("has paused"))
        paused(2)
        paused(1)
      } finally value(CANCEL) shouldBe "true"
      driverLog.drop(before) should not include "resumes after"
    }

  // PausedSolversTest checks this without a cluster.
  test("a descent that maxIter cuts short is the same with a pause as without", Needs.SlowFlag) {
    val before = driverLog.length
    val found = gaps(INTERRUPTED_FIT.on(s"$Logistic $TenClasses tol=0 maxIter=100 regParam=1e-3"))
    driverLog.drop(before) should include("has paused on 2 ranks")
    agree(found)
  }

  // SlotSharingTest checks this without a cluster.
  test("the jobs of a tuning do not make its fits pause", Needs.SlowFlag) {
    val before = driverLog.length
    value(TUNING) shouldBe "3"
    driverLog.drop(before) should (include("trained on 2 ranks") and not include "has paused")
  }

  test("a session may cap a fit's ranks") {
    val before = driverLog.length
    run(SwitchJobs.SQL.on("SET spark.busbar.ml.maxRanks=1"))
    try agree(gaps(MlJobs.VERSUS.on(s"small $Logistic maxIter=3")))
    finally run(SwitchJobs.SQL.on("RESET spark.busbar.ml.maxRanks"))
    driverLog.drop(before) should include("trained on 1 ranks")
  }
}
