package io.busbar.it

import io.busbar.it.jobs.MlFaultJobs

/** Fits that lose an executor. */
trait MlRecoveryCases extends TreesAndAls {
  test("a fit resumes from its recent state when an executor is lost") {
    // The fit must outlast the kill. Under --slow the executors have a faster compiler and BLAS.
    val input = if (Build.slow) "large" else "medium"
    val found =
      gaps(
        MlFaultJobs.LOSING_AN_EXECUTOR.on(s"$input $Logistic $Converge $TenClasses regParam=1e-4")
      )
    found("objective") should be <= 1e-6
    found("predictions") shouldBe 0
    driverLog should include regex "resumes after step [1-9]"
  }

  test("boosting resumes from its recent trees when an executor is lost", Needs.SlowFlag) {
    val before = driverLog.length
    sameTrees(
      gaps(MlFaultJobs.LOSING_AN_EXECUTOR.on(s"large $Boosted maxIter=200 minInstancesPerNode=200"))
    )
    driverLog.drop(before) should include regex "resumes after step [1-9]"
  }

  test("Spark restores the factors that a lost executor had", Needs.SlowFlag) {
    restoresFactors()
  }
}
