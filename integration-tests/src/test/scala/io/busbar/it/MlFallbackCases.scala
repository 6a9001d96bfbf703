package io.busbar.it

import io.busbar.it.jobs.{MlFaultJobs, MlJobs}

/** Fits that Busbar leaves to MLlib, and bad inputs, on which it must do what MLlib does. */
trait MlFallbackCases extends MlHostileNumbers {
  test("a category too light for the histograms is left to MLlib") {
    val fit = s"weight category 1e-30 $NumberTree $Rated $Weighted maxDepth=2"
    hostileAsMllib(fit, leftBecause = "its weights differ too much")
  }

  test("weights too large to square are left to MLlib") {
    val fit = s"weight scaled 1e300 $Logistic $Weighted maxIter=1"
    hostileAsMllib(fit, leftBecause = "the weights are too large")
  }

  test("a program that finds on a rank that MLlib must fit is not retried") {
    val before = driverLog.length
    val result = run(MlFaultJobs.LEFT_ON_A_RANK)
    result("value") shouldBe "MLlib's"
    result("fallbacks") should include("is left to MLlib: a test")
    driverLog
      .drop(before) should (include("is left to MLlib: a test") and not include "resumes after")
  }

  test("k-means|| leaves many wide sparse centres to MLlib", Needs.SlowFlag) {
    gaps(MlJobs.VERSUS.on(s"wide $KMeans k=100 maxIter=1"))("sent") shouldBe 0
    driverLog should include("its first centres would take too much memory")
  }

  for (
    (fit, outcome) <- Seq(
      s"label $Logistic" -> "Labels MUST be Integers",
      s"label $Svc" -> "Labels MUST be in",
      s"weight $Linear $Weighted" -> "Weights MUST NOT be Negative",
      s"nan $Logistic" -> "MUST NOT be NaN",
      s"nan $KMeans" -> "MUST NOT be NaN",
      s"zero $KMeans distanceMeasure=\"cosine\"" -> "zero-length",
      s"sizes $Logistic" -> "Dimensions mismatch",
      s"empty $Svc" -> "Nothing has been added",
      s"good $Pca k=13" -> "must be no less than k",
      s"good $Logistic $TenClasses family=\"binomial\"" -> "only supports",
      s"constant $Logistic" -> "a model of 1.0",
      s"label $Forest" -> "Labels MUST be Integers",
      s"label $Boosted" -> "Labels MUST be in",
      s"nan $NumberTree" -> "MUST NOT be NaN",
      s"empty $NumberForest" -> "empty",
      s"constant $Tree" -> "a model of 1.0",
      s"category $Tree" -> "given invalid data",
      s"table $NumberTree maxBins=8" -> "to be at least as large",
      s"table $Tree thresholds=[1.0,1.0,1.0]" -> "non-matching numClasses",
      s"fraction $Als" -> "without fractional part",
      s"unrated $Als" -> "Ratings MUST NOT be Null or NaN",
      s"nobody $Als" -> "No ratings available",
      s"ratings $Als rank=40 regParam=0 maxIter=1" -> "not positive definite"
    )
  )
    test(
      s"MLlib's own outcome: $fit",
      Needs.SlowFlag.unless(!fit.matches(".*(Forest|GBT|Regressor|ALS).*"))
    ) {
      val Array(theirs, ours) = value(MlJobs.BAD_INPUT.on(s"$fit")).split(" <> "): @unchecked
      ours should (equal(theirs) and include(outcome))
    }
}
