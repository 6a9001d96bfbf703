package io.busbar.it

import io.busbar.it.jobs.{Job, MlJobs, MlPrecisionJobs}

/** Fits with MLlib and with Busbar through `spark-submit`. */
trait FitSuite extends SparkSuite {
  override protected def isolatesSessions = false
  protected val Logistic = "classification.LogisticRegression"
  protected val Svc = "classification.LinearSVC"
  protected val Linear = "regression.LinearRegression"
  protected val KMeans = "clustering.KMeans"
  protected val Pca = "feature.PCA inputCol=\"features\""
  protected val Converge = "tol=1e-9 maxIter=1000"
  protected val Weighted = "weightCol=\"weight\""
  protected val TenClasses = "labelCol=\"class\""

  /** MLlib's BLAS uses the Vector API, which is very slow without the C2 compiler. */
  override protected def executorJvm: String = s"${Jvm.Assertions} ${Jvm.CheapGc}"

  /** A fit is the name of an input of `MlJobs`, an estimator, and its parameters. */
  protected def inputOf(fit: String): Need = Needs.FashionMnist.unless(!fit.startsWith("fashion "))

  protected def gaps(job: Job): Map[String, Double] =
    value(job).split(" ").map(_.split(":")).map(pair => pair(0) -> pair(1).toDouble).toMap

  protected def agree(found: Map[String, Double]): Unit = withClue(found) {
    found("objective") should be <= 1e-6
    found("early") should be <= 1e-8
    found("predictions") should be <= 1e-3
    found("details") should be <= 1e-2
  }

  protected def sameAsMllib(fit: String, byRanks: Boolean = true): Unit = {
    val found = gaps(MlJobs.VERSUS.on(s"$fit"))
    agree(found)
    if (byRanks) found("sent") should be > 0.0
    driverLog should not include "is left to MLlib"
  }

  /** The fits of `MlPrecisionJobs` whose passes a GPU can make. */
  protected val Stepwise =
    Seq("l-bfgs", "huber", "logistic", "multinomial", "svc", "euclidean", "cosine")

  /**
   * Fits a sample that the seed draws, with its offsets, scales, sparsity, weights and partitions,
   * and compares the model with an exact one. Each error must be within what rounding can cause.
   * Where MLlib's own error is larger, Busbar's may be too, but not without limit: on columns far
   * from zero MLlib often gets no digit right, and then it is no standard.
   */
  protected def asExactAsMllib(fit: String, seed: Int): Unit = {
    val found = value(MlPrecisionJobs.ERRORS.on(s"$fit $seed")).split(" ")
    found.tail should not be empty
    for (measure <- found.tail) withClue(s"seed $seed, ${found.head}, $measure: ") {
      val Array(ours, theirs, floor) = measure.split(":").tail.map(_.toDouble): @unchecked
      ours should be <= floor.max(if (theirs.isNaN) 0 else theirs.min(MostErrorThatMllibExcuses))
    }
    driverLog should not include "is left to MLlib"
  }

  private val MostErrorThatMllibExcuses = 1e-7

  private def matrix(rows: Int, value: Double) =
    s"""{"class":"matrix","type":1,"numRows":$rows,"numCols":12,"isTransposed":false,""" +
      s""""values":${Seq.fill(12 * rows)(value).mkString("[", ",", "]")}}"""

  /** Each estimator on Fashion-MNIST, and on wide sparse rows. */
  protected val Core = Seq(
    s"fashion $Logistic maxIter=8 regParam=1",
    s"wide $Logistic maxIter=8 regParam=0.1 $Weighted",
    s"small $Logistic $Converge $TenClasses regParam=0.1",
    s"fashion $Svc maxIter=8 regParam=0.1",
    s"fashion $Linear $TenClasses regParam=1",
    s"wide $Linear $Converge $TenClasses regParam=5",
    s"unused $Svc maxIter=1",
    s"unused $Linear $TenClasses regParam=1",
    s"fashion $KMeans k=10 seed=7",
    s"lattice $KMeans k=7 maxIter=1 initMode=\"random\"",
    s"wide $KMeans k=4 maxIter=5 distanceMeasure=\"cosine\"",
    s"thin $Pca k=5"
  )

  protected val Grid = Seq(
    s"small $Logistic $Converge $TenClasses",
    s"fashion $Logistic $Converge regParam=1",
    s"wide $Logistic $Converge regParam=0.1 $Weighted",
    s"fashion $Logistic $Converge regParam=3 $TenClasses $Weighted",
    s"wide $Logistic $Converge regParam=0.05 elasticNetParam=0.5",
    s"wide $Logistic maxIter=8 regParam=0.1 $TenClasses $Weighted",
    s"small $Logistic $Converge regParam=0.01 elasticNetParam=1 standardization=false $TenClasses",
    s"small $Logistic $Converge regParam=0.1 fitIntercept=false standardization=false",
    s"small $Logistic $Converge regParam=0.1 family=\"multinomial\" maxBlockSizeInMB=0.001",
    s"small $Logistic $Converge lowerBoundsOnCoefficients=${matrix(1, -0.1)}",
    s"small $Logistic $Converge regParam=0.1 $TenClasses upperBoundsOnCoefficients=${matrix(10, 0.1)}" +
      s""" lowerBoundsOnIntercepts={"type":1,"values":${Seq
          .fill(10)(-1)
          .mkString("[", ",", "]")}}""",
    s"far $Logistic $Converge",
    s"mixed $Logistic $Converge regParam=0.5",
    s"small $Svc tol=1e-9 maxIter=${if (Build.slow) 1000 else 20} regParam=0.1 $Weighted",
    s"wide $Svc maxIter=8 regParam=0.1 standardization=false fitIntercept=false",
    s"small $Linear $TenClasses $Weighted solver=\"normal\" fitIntercept=false",
    s"thin $Linear $Converge $TenClasses $Weighted regParam=0.01 elasticNetParam=0.5 standardization=false",
    s"small $Linear $Converge $TenClasses $Weighted solver=\"l-bfgs\" regParam=0.1 elasticNetParam=0.5",
    s"small $Linear $Converge $TenClasses $Weighted loss=\"huber\" epsilon=1.5 regParam=0.1",
    s"small $Linear $Converge $TenClasses loss=\"huber\" fitIntercept=false",
    s"small $KMeans k=7 initMode=\"random\" $Weighted solver=\"block\"",
    s"small $KMeans k=20 initSteps=3 distanceMeasure=\"cosine\" $Weighted",
    s"far $KMeans k=3 solver=\"row\"",
    s"arrays $KMeans k=3",
    s"mixed $KMeans k=3",
    s"fashion $Pca k=10",
    s"far $Pca k=11"
  )
}
