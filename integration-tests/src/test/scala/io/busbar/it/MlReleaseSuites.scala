package io.busbar.it

/** Compares the estimators with those of another release of MLlib. */
trait FitsOnARelease extends MlHostileNumbers with MllibCompatibility {

  /** Whether to run the whole grid of fits, or one small fit for each estimator. */
  protected def runsEveryFit: Boolean

  private val fits =
    if (runsEveryFit) Core ++ Grid
    else
      Seq(
        s"small $Logistic maxIter=8 $TenClasses",
        s"wide $Svc maxIter=8 regParam=0.1",
        s"wide $KMeans k=4 maxIter=5 distanceMeasure=\"cosine\"",
        s"thin $Pca k=5"
      )

  test(
    s"the estimators give MLlib's models on Spark $release",
    Needs.FashionMnist.unless(!runsEveryFit)
  ) {
    for (fit <- fits :+ s"small $Linear $TenClasses solver=\"normal\"")
      withClue(fit)(sameAsMllib(fit))
    for (fit <- CoreTrees ++ TreeGrid.filter(_ => runsEveryFit)) withClue(fit)(treesAsMllib(fit))
    for (fit <- CoreAls +: AlsGrid.filter(_ => runsEveryFit)) withClue(fit)(factorsAsMllib(fit))
  }

  test(s"Busbar knows every setting of MLlib's estimators on Spark $release") {
    knowsEverySetting()
  }

  test(s"very large weights give MLlib's thresholds on Spark $release") {
    thresholdsAsMllib()
  }

  test(s"a fitted model saves MLlib's classes on Spark $release", Needs.SlowFlag) {
    savesModelsWithMllibsClasses()
  }
}

abstract class MlReleaseSuite(override val release: String) extends FitsOnARelease with Slow {
  override def runsEveryFit = true
}

class Ml35Suite extends MlReleaseSuite("3.5.10")
class Ml40Suite extends MlReleaseSuite("4.0.5")
class Ml43Suite extends MlReleaseSuite("4.3.0")
