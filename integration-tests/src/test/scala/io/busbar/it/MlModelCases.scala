package io.busbar.it

import io.busbar.it.jobs.{AlsJobs, FitStages, MlJobs}

/** Each estimator gives MLlib's model, whatever the shape of its input. */
trait MlModelCases extends MllibCompatibility {
  private def shown(fit: String) = fit.replaceAll("\\{\\S*", "...")

  for (fit <- Core ++ Grid)
    test(s"as MLlib: ${shown(fit)}", Needs.SlowFlag.unless(Core.contains(fit)), inputOf(fit)) {
      sameAsMllib(fit)
    }

  for (fit <- CoreTrees ++ TreeGrid)
    test(s"MLlib's trees: $fit", Needs.SlowFlag.unless(CoreTrees.contains(fit)), inputOf(fit)) {
      treesAsMllib(fit)
    }

  for (fit <- CoreAls +: AlsGrid)
    test(s"MLlib's factors: $fit", Needs.SlowFlag.unless(fit == CoreAls)) {
      factorsAsMllib(fit)
    }

  test("a model of ALS saves, loads, predicts and recommends") {
    gaps(AlsJobs.SAVED_AND_LOADED.on(s"$folder")) should contain.allOf(
      "factors" -> 0,
      "predicted" -> 6000,
      "recommended" -> 400
    )
  }

  test("Busbar knows every setting of MLlib's estimators") {
    knowsEverySetting()
  }

  test("a fit's stage is named after the line that calls fit, and later jobs are not") {
    val Array(line, training, later) = value(FitStages.NAMES).split(";"): @unchecked
    training shouldBe s"[LogisticRegression.fit at FitStages.java:$line]"
    later should startWith("count at FitStages.java:")
  }

  test("a fit may start from a model") {
    agree(gaps(MlJobs.FROM_AN_INITIAL_MODEL))
  }

  for (input <- Seq("many", "gaps", "union", "shuffled", "single"))
    test(s"the input may be $input") {
      sameAsMllib(s"$input $KMeans k=3 maxIter=2", byRanks = input != "single")
    }

  test("the features may be a field of a struct") {
    sameAsMllib(s"nested $Logistic maxIter=1 featuresCol=\"row.features\"")
  }
}
