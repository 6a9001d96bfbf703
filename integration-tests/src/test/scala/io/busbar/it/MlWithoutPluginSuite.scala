package io.busbar.it

import io.busbar.it.jobs.TreeJobs

class MlWithoutPluginSuite extends FitSuite with Slow {
  override def options = Seq("--master", "local[2]")
  override def settings = Seq(s"spark.driver.extraClassPath=${installation.jar}")
  override def driverJvm = executorJvm
  override def withBusbar(arguments: Seq[String]) = arguments

  test("without the plugin a fit succeeds, and says which line to add") {
    for (fit <- Seq(s"small $Logistic maxIter=5", s"small $Pca k=2", s"gaps $KMeans k=3 maxIter=3"))
      sameAsMllib(fit, byRanks = false)
    driverLog should include("add: spark.plugins io.busbar.BusbarPlugin")
    gaps(TreeJobs.VERSUS.on("small classification.DecisionTreeClassifier maxDepth=1"))(
      "wrong"
    ) shouldBe 0
    driverLog should include("is left to MLlib: Busbar is not on")
  }
}
