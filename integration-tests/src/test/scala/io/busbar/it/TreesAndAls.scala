package io.busbar.it

import io.busbar.it.jobs.{AlsJobs, TreeJobs}

/** Compares trees and ALS with MLlib's. Suites that have a cluster for other fits mix this in. */
trait TreesAndAls extends FitSuite {
  protected val Tree = "classification.DecisionTreeClassifier"
  protected val Forest = "classification.RandomForestClassifier"
  protected val Boosted = "classification.GBTClassifier"
  protected val NumberTree = "regression.DecisionTreeRegressor"
  protected val NumberForest = "regression.RandomForestRegressor"
  protected val NumberBoosted = "regression.GBTRegressor"
  protected val Als = "recommendation.ALS"

  /** In larger nodes no two splits of a numeric label tie. */
  protected val Target = "labelCol=\"target\" minInstancesPerNode=20"
  protected val Validated = "validationIndicatorCol=\"held\""

  /**
   * Checks the result of `TreeJobs.differences`. Where two splits have the same gain, rounding
   * decides which one a library takes. Such a tie must be rare, and it excuses only the details.
   */
  protected def sameTrees(found: Map[String, Double]): Unit = withClue(found) {
    found("same") should be > 0.0
    found("weights") shouldBe 0
    found("wrong") shouldBe 0
    found("ties") should be <= found("same") / 50
    if (found("ties") == 0) found("details") should be <= 1e-9
  }

  protected def treesAsMllib(fit: String): Unit = {
    val before = driverLog.length
    val found = gaps(TreeJobs.VERSUS.on(s"$fit"))
    sameTrees(found)
    // The core fits have no ties, so every node and the details are compared in each run.
    if (CoreTrees.contains(fit)) withClue(found)(found("ties") shouldBe 0)
    found("sent") should be > 0.0
    driverLog.drop(before) should not include "is left to MLlib"
  }

  protected def factorsAsMllib(fit: String): Unit = {
    val before = driverLog.length
    val found = gaps(AlsJobs.VERSUS.on(s"$fit"))
    withClue(found) {
      found("factors") should be <= 1e-4
      found("schema") shouldBe 0
      found("sent") should be > 0.0
    }
    driverLog.drop(before) should not include "is left to MLlib"
  }

  protected def restoresFactors(): Unit = {
    val before = driverLog.length
    gaps(AlsJobs.LOSING_THE_FACTORS)("factors") should be <= 1e-5
    driverLog.drop(
      before
    ) should include regex "(?s)trained on.*Submitting ShuffleMapStage \\d+ \\(SlotCheck"
  }

  protected val CoreTrees = Seq(
    s"table $Forest $TenClasses numTrees=7 maxDepth=4",
    s"table $NumberBoosted $Target $Weighted $Validated maxIter=3 maxDepth=2 subsamplingRate=0.7"
  )

  protected val TreeGrid = Seq(
    s"table $Tree $TenClasses maxDepth=12 impurity=\"entropy\"",
    s"table $Tree maxDepth=0",
    s"table $Tree $Weighted minWeightFractionPerNode=0.01 minInfoGain=0.002 maxDepth=8",
    s"table $Forest numTrees=3 maxDepth=7 bootstrap=false subsamplingRate=0.5 featureSubsetStrategy=\"log2\"",
    s"table $Forest $TenClasses numTrees=40 maxDepth=8 maxMemoryInMB=1 subsamplingRate=0.4 seed=-3",
    s"table $Forest $TenClasses numTrees=2 maxDepth=3 maxMemoryInMB=0 featureSubsetStrategy=\"0.5\"",
    s"table $Forest $TenClasses $Weighted numTrees=5 minInstancesPerNode=50 featureSubsetStrategy=\"4\"",
    s"table $NumberTree $Target maxDepth=8 maxBins=128 varianceCol=\"variance\"",
    s"table $NumberForest $Target $Weighted numTrees=9 cacheNodeIds=true",
    s"table $NumberBoosted $Target maxIter=8 maxDepth=3 stepSize=0.3 featureSubsetStrategy=\"sqrt\"",
    s"table $NumberBoosted $Target $Weighted maxIter=5 maxDepth=3 lossType=\"absolute\"",
    s"table $NumberBoosted $Target $Validated maxIter=30 maxDepth=2 validationTol=0.03",
    s"table $Boosted maxIter=8 maxDepth=3 minInstancesPerNode=20",
    s"table $Boosted $Weighted $Validated maxIter=8 maxDepth=3 subsamplingRate=0.8 minInstancesPerNode=20",
    s"codes $Tree $TenClasses maxBins=400 maxDepth=6",
    s"codes $NumberBoosted $Target maxBins=400 maxIter=3 maxDepth=3",
    s"fashion $Forest $TenClasses numTrees=6 maxDepth=6",
    s"fashion $Tree $TenClasses maxDepth=6",
    s"wide $Forest numTrees=6 maxDepth=6",
    s"wide $Tree $TenClasses maxDepth=8",
    s"mixed $Tree",
    s"gaps $Forest numTrees=3",
    s"union $Forest numTrees=3",
    s"shuffled $Forest numTrees=3"
  )

  protected val CoreAls = "ratings rank=6 maxIter=2 numUserBlocks=3 numItemBlocks=2"

  protected val AlsGrid = Seq(
    "ratings rank=9 maxIter=4 implicitPrefs=true alpha=8 seed=-2",
    "ratings rank=4 maxIter=3 nonnegative=true",
    "ratings rank=5 maxIter=2 nonnegative=true implicitPrefs=true",
    "ratings rank=3 maxIter=0 finalStorageLevel=\"NONE\" blockSize=7",
    "ratings rank=32 maxIter=3 regParam=0.5 numUserBlocks=1 numItemBlocks=4"
  )
}
