package io.busbar.it

import io.busbar.it.jobs.MlHostileJobs

class MlHostileSuite extends MlHostileNumbers with Slow {
  override def options = Seq("--master", "local[2]")

  private val Regressors = Seq(
    s"$Linear $Rated solver=\"normal\"",
    s"$Linear $Rated solver=\"l-bfgs\" maxIter=3",
    s"$Linear $Rated loss=\"huber\" maxIter=3",
    s"$NumberTree $Rated maxDepth=3",
    s"$NumberForest $Rated maxDepth=3 numTrees=2 featureSubsetStrategy=\"all\"",
    s"$NumberBoosted $Rated maxDepth=2 maxIter=2"
  )
  private val Classifiers = Seq(
    s"$Logistic maxIter=3",
    s"$Svc maxIter=3",
    s"$Tree $TenClasses maxDepth=3",
    s"$Forest $TenClasses maxDepth=3 numTrees=2 featureSubsetStrategy=\"all\"",
    s"$Boosted maxDepth=2 maxIter=2"
  )
  private val Clusterings =
    Seq("euclidean", "cosine").map(name => s"$KMeans k=3 maxIter=2 distanceMeasure=\"$name\"")
  private val Factors = s"$Als rank=2 maxIter=1 numUserBlocks=1 numItemBlocks=1"

  private def grid(column: String, fits: Seq[String], changes: String): Unit =
    for (change <- changes.split(",\\s+"); fit <- fits) test(s"$column $change: $fit") {
      value(MlHostileJobs.VERSUS.on(s"$column $change $fit")) should (be("same") or be("rounding"))
    }

  grid(
    "label",
    Regressors,
    """scaled 1e300, scaled 1e152, scaled 1e100, scaled 1e-15, scaled 1e-160, scaled 1e-300,
      marked 1e15, marked -1e100, scattered 1e15, category 1e15, spread 1e30, constant 0.1"""
  )
  grid("label", Seq(Factors), "scaled 1e300, scaled 1e30, scaled 1e-30, marked 1e15, constant 0")
  grid("class", Classifiers, "constant 0, constant 1")
  grid(
    "weight",
    (Regressors ++ Classifiers :+ Clusterings.head).map(fit => s"$fit $Weighted"),
    """scaled 1e300, scaled 1e152, scaled 1e15, scaled 1e-160, scaled 1e-300, constant 1e30,
      constant 0, marked 1e20, marked 1e100, scattered 0, scattered 1e-300, category 1e-30,
      spread 1e8, spread 1e100"""
  )

  private val Small = "scaled 1e-160, scaled 1e-300, constant 0.1, marked 1e15, spread 1e100"
  grid(
    "feature",
    Regressors.take(4) ++ Classifiers.take(3) ++ Clusterings,
    s"scaled 1e300, scaled 1e153, constant 1e300, marked 1e300, $Small"
  )
  grid(
    "features",
    Seq(Regressors.head, Classifiers.head) ++ Clusterings,
    "scaled 1e200, scaled 1e-200, constant 0"
  )

  // Where the covariances overflow, MLlib's PCA on Java's LAPACK does not return.
  grid("feature", Seq(s"$Pca k=1"), Small)
  grid("features", Seq(s"$Pca k=1"), "scaled 1e-200, constant 0")
}
