package io.busbar.it

import io.busbar.it.jobs.{MlFaultJobs, MlHostileJobs, MlPrecisionJobs}

/** Fits on columns far from zero, and on extreme labels and weights. */
trait MlPrecisionCases extends MlHostileNumbers {
  test("PCA finds the variance of epoch seconds among sparse columns") {
    val Array(first, second) = value(MlPrecisionJobs.TIMESTAMPS).split(" "): @unchecked
    first.toDouble shouldBe 0.8 +- 1e-12
    second.toDouble shouldBe 0.2 +- 1e-12
  }

  for (fit <- Seq("pca", "normal", "through-zero", "lasso") ++ Stepwise)
    test(s"columns far from zero cost no precision: $fit") {
      for (seed <- 1 to (if (Build.slow) 15 else 1)) asExactAsMllib(fit, seed)
    }

  test("a tree tells small labels apart beside a fill value of 1e15") {
    val before = driverLog.length
    value(MlHostileJobs.FILL_VALUE) shouldBe "[[0.0, 4.0, 9.0], [0.0, 4.0, 9.0]]"
    driverLog.drop(before) should (include("trained on") and not include "is left to MLlib")
  }

  test("boosting tells small labels apart beside huge ones") {
    hostileAsMllib(s"label marked 1e20 $NumberBoosted $Rated maxIter=1 maxDepth=3")
  }

  test("very large weights give MLlib's thresholds") {
    thresholdsAsMllib()
  }

  test("PCA refuses a variance that overflows, where MLlib's would not return") {
    error(MlFaultJobs.OVERFLOWING_PCA) should include("overflows a double")
  }
}
