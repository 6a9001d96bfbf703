package io.busbar.it

import io.busbar.it.jobs.MlFaultJobs

/** Fits that are repeated or cancelled, or whose executors are unlike or busy. */
trait MlDisturbanceCases extends TreesAndAls {
  test("50 fits in a row leave no more threads, sockets, memory or blocks", Needs.SlowFlag) {
    value(MlFaultJobs.FIFTY_FITS) shouldBe "[0, 0, 0] 0"
  }

  test("a cancelled fit ends, and is not resumed") {
    value(MlFaultJobs.CANCELLED) should include regex "SparkException.*cancelled"
    driverLog should not include "resumes after"
  }

  test("ranks may have different BLAS") {
    value(MlFaultJobs.MIX_BLAS) should fullyMatch regex "\\[(Vector|JNI|Java11)BLAS, F2jBLAS]"
    sameAsMllib(s"small $Logistic maxIter=8 $TenClasses")
  }

  test("beside another job, a fit takes the slots that it can get") {
    val before = driverLog.length
    agree(gaps(MlFaultJobs.BESIDE_ANOTHER_JOB))
    driverLog.drop(before) should (include("trained on 1 ranks") and not include "which is slower")
  }
}
