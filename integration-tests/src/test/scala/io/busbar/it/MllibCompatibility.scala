package io.busbar.it

import io.busbar.it.jobs.{MlJobs, MlStorageJobs}

/** Checks what a release of MLlib lets a user set on an estimator, and how that is saved. */
trait MllibCompatibility extends TreesAndAls {

  /**
   * The fields of MLlib's estimators. Before adding one, check that Busbar honours it as MLlib
   * does.
   */
  private val Known = """uid optInitialModel
      aggregationDepth alpha blockSize bootstrap cacheNodeIds checkpointInterval
      coldStartStrategy distanceMeasure elasticNetParam epsilon family featureSubsetStrategy
      featuresCol finalStorageLevel fitIntercept implicitPrefs impurity initMode initSteps
      inputCol intermediateStorageLevel itemCol k leafCol loss lossType
      lowerBoundsOnCoefficients lowerBoundsOnIntercepts maxBins maxBlockSizeInMB maxDepth
      maxIter maxMemoryInMB minInfoGain minInstancesPerNode minWeightFractionPerNode
      nonnegative numItemBlocks numTrees numUserBlocks outputCol predictionCol pruneTree rank
      ratingCol regParam seed solver standardization stepSize subsamplingRate threshold tol
      upperBoundsOnCoefficients upperBoundsOnIntercepts userCol validationIndicatorCol
      validationTol varianceCol weightCol
    """.trim.split("\\s+").toSet

  protected def knowsEverySetting(): Unit = {
    val trees = Seq(Tree, Forest, Boosted, NumberTree, NumberForest, NumberBoosted)
    val estimators = trees ++ Seq(Logistic, Svc, Linear, KMeans, "feature.PCA", Als)
    val found = value(MlJobs.SETTINGS.on(estimators.mkString(" "))).split(" ").toSet
    found should contain("optInitialModel")
    found -- Known shouldBe empty
    if (found("pruneTree"))
      for (fit <- Seq(Tree, s"$Forest numTrees=2")) treesAsMllib(s"table $fit pruneTree=false")
  }

  /** Returns what a process that loads the fitted model must find. */
  protected def savesModelsWithMllibsClasses(): String = {
    val found = value(MlStorageJobs.SAVE_NESTED.on(s"$folder"))
    found shouldBe Seq(2, 1, 2).map(depth => s"org.apache.spark.ml.$Tree:$depth").mkString(",")
    value(MlStorageJobs.LOAD_UNFITTED.on(s"$folder")) shouldBe s"io.busbar.ml.$Tree"
    found
  }
}
