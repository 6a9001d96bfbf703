package io.busbar.it

import java.nio.file.Files

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.busbar.it.jobs.{
  AlsJobs,
  FitStages,
  GpuJobs,
  Inspect,
  Job,
  MlFaultJobs,
  MlHostileJobs,
  MlJobs,
  MlPrecisionJobs,
  MlStorageJobs,
  TreeJobs
}
import org.apache.commons.io.FileUtils

/** Fits with MLlib and with Busbar through `spark-submit`. */
trait FitSuite extends SparkSuite {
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

  /** Draws offsets, scales, sparsity, weights, a first row and partitions. */
  protected def asExactAsMllib(fit: String, seed: Int): Unit = {
    val found = value(MlPrecisionJobs.ERRORS.on(s"$fit $seed")).split(" ")
    found.tail should not be empty
    for (measure <- found.tail) withClue(s"seed $seed, ${found.head}, $measure: ") {
      val Array(ours, theirs, floor) = measure.split(":").tail.map(_.toDouble): @unchecked
      ours should be <= floor.max(if (theirs.isNaN) 0 else theirs)
    }
    driverLog should not include "is left to MLlib"
  }

  private def matrix(rows: Int, value: Double) =
    s"""{"class":"matrix","type":1,"numRows":$rows,"numCols":12,"isTransposed":false,""" +
      s""""values":${Seq.fill(12 * rows)(value).mkString("[", ",", "]")}}"""

  /** Each estimator on Fashion-MNIST, and on wide sparse rows. */
  protected val Core = Seq(
    s"fashion $Logistic $Converge regParam=1",
    s"wide $Logistic $Converge regParam=0.1 $Weighted",
    s"small $Logistic $Converge $TenClasses",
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

class MlSuite extends MlHostileNumbers with MllibCompatibility with MlSharing {
  override def settings = super.settings :+ "spark.busbar.collectives.slotTimeout=3s"

  private def shown(fit: String) = fit.replaceAll("\\{\\S*", "...")

  for (fit <- Core ++ Grid) test(s"as MLlib: ${shown(fit)}", Needs.SlowFlag.unless(Core.contains(fit)), inputOf(fit)) {
    sameAsMllib(fit)
  }

  for (fit <- CoreTrees ++ TreeGrid) test(s"MLlib's trees: $fit", Needs.SlowFlag.unless(CoreTrees.contains(fit)), inputOf(fit)) {
    treesAsMllib(fit)
  }

  for (fit <- CoreAls +: AlsGrid) test(s"MLlib's factors: $fit", Needs.SlowFlag.unless(fit == CoreAls)) {
    factorsAsMllib(fit)
  }

  test("a model of ALS saves, loads, predicts and recommends") {
    gaps(AlsJobs.SAVED_AND_LOADED.on(s"$folder")) should contain.allOf(
      "factors" -> 0,
      "predicted" -> 6000,
      "recommended" -> 400
    )
  }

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

  test("Busbar knows every setting of MLlib's estimators") {
    knowsEverySetting()
  }

  test("a fitted pipeline with OneVsRest saves only MLlib's classes") {
    run(MlStorageJobs.SAVE_ONE_VS_REST.on(s"$folder/one-vs-rest"))
    val files = FileUtils.listFiles(folder.resolve("one-vs-rest").toFile, Array("txt"), true)
    val metadata = files.asScala.map(file => Files.readString(file.toPath)).mkString
    metadata should (include(s"\"org.apache.spark.ml.$Tree\"") and not include "busbar")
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

  test("pipelines are tuned in parallel, and load in a fresh process; a model needs no Busbar", Needs.SlowFlag) {
    val Array(model, best) =
      value(MlStorageJobs.TUNE_AND_SAVE.on(s"$folder")).split(" "): @unchecked
    best should startWith("0.001/")
    driverLog should not include "a Spark job for each step"
    val anywhere = Seq(model, best, savesModelsWithMllibsClasses())
    val load = Seq("--master", "local", "--class", "io.busbar.it.jobs.MlStorageJobs") ++
      Seq("--conf", "spark.ui.enabled=false", "--driver-java-options", Jvm.Quick) ++
      Seq(Build.jobs.toString, folder.toString)
    def printed(arguments: Seq[String]) = Using.resource(submit(arguments, "load.log"))(Output.of)
    printed(load) shouldBe anywhere
    printed(withBusbar(load)) shouldBe anywhere :+ "7 huber 5 9"
  }

  test("estimators that format version 1 has saved load, in a pipeline and in a tuning") {
    val samples = Build.home.resolve("integration-tests/src/test/format-1")
    value(MlStorageJobs.LOAD_ESTIMATORS.on(s"$samples")) shouldBe "[2, 7, huber, 5, 6, 3, 2.0]"
  }

  test("trees and ALS that format version 2 has saved load") {
    val samples = Build.home.resolve("integration-tests/src/test/format-2")
    val saved = Seq(Tree, Forest, Boosted, NumberTree, NumberForest, NumberBoosted, Als)
      .map("io.busbar.ml." + _) :+ s"busbar.ml.$Als"
    value(MlStorageJobs.LOAD_TREES_AND_ALS.on(s"$samples")) shouldBe
      saved.zipWithIndex.map { case (name, seed) => s"$name $seed" }.mkString("[", ", ", "]")
  }

  test("the manual's example is the one that runs") {
    def found(pattern: String, file: String) =
      pattern.r
        .findFirstMatchIn(Files.readString(Build.home.resolve(file)))
        .get
        .group(1)
        .replaceAll("\\s", "")
    found("(?s)```java\n(.*?)```", "docs/ml.md") should endWith(
      found(
        "(?s)// example\n(.*?)// end",
        "integration-tests/src/test/java/io/busbar/it/jobs/MlStorageJobs.java"
      )
    )
  }

  test("50 fits in a row leave no more threads, sockets, memory or blocks", Needs.SlowFlag) {
    value(MlFaultJobs.FIFTY_FITS) shouldBe "[0, 0, 0] 0"
  }

  test("a cancelled fit ends, and is not resumed") {
    value(MlFaultJobs.CANCELLED) should include regex "SparkException.*cancelled"
    driverLog should not include "resumes after"
  }

  test("ranks may have different BLAS") {
    value(MlFaultJobs.MIX_BLAS) should fullyMatch regex "\\[(Vector|JNI)BLAS, F2jBLAS]"
    sameAsMllib(s"small $Logistic maxIter=8 $TenClasses")
  }

  test("beside another job, a fit takes the slots that it can get") {
    val before = driverLog.length
    agree(gaps(MlFaultJobs.BESIDE_ANOTHER_JOB))
    driverLog.drop(before) should (include("trained on 1 ranks") and not include "which is slower")
  }

  sharesItsSlots()

  test("a fit resumes from its recent state when an executor is lost") {
    val found =
      gaps(MlFaultJobs.LOSING_AN_EXECUTOR.on(s"$Logistic $Converge $TenClasses regParam=1e-4"))
    found("objective") should be <= 1e-6
    found("predictions") shouldBe 0
    driverLog should include regex "resumes after step [1-9]"
  }

  test("boosting resumes from its recent trees when an executor is lost", Needs.SlowFlag) {
    val before = driverLog.length
    sameTrees(
      gaps(MlFaultJobs.LOSING_AN_EXECUTOR.on(s"$Boosted maxIter=200 minInstancesPerNode=200"))
    )
    driverLog.drop(before) should include regex "resumes after step [1-9]"
  }

  test("Spark restores the factors that a lost executor had", Needs.SlowFlag) {
    restoresFactors()
  }

  // From here on, the log says that fits were left to MLlib.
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
  ) test(s"MLlib's own outcome: $fit", Needs.SlowFlag.unless(!fit.matches(".*(Forest|GBT|Regressor|ALS).*"))) {
    val Array(theirs, ours) = value(MlJobs.BAD_INPUT.on(s"$fit")).split(" <> "): @unchecked
    ours should (equal(theirs) and include(outcome))
  }
}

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

  test(s"the estimators give MLlib's models on Spark $release", Needs.FashionMnist.unless(!runsEveryFit)) {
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

class MlOnDiskSuite extends TreesAndAls with Slow {
  override def settings = super.settings ++ Seq(
    "spark.memory.fraction=0.01",
    "spark.io.encryption.enabled=true",
    "spark.serializer=org.apache.spark.serializer.KryoSerializer"
  )

  test("blocks that do not fit in memory are read from disk") {
    value(MlFaultJobs.BLOCKS_ON_DISK).toLong should be >= 60L
    sameAsMllib(s"large $Logistic maxIter=4")
  }

  test("trees and ALS work from disk, and factors go only where they are needed") {
    treesAsMllib(s"long-table $Forest numTrees=8 maxDepth=4")
    treesAsMllib(s"long-table $NumberBoosted $Target maxIter=3 maxDepth=3")
    executorLogs should include("keeps some of its working data on disk")
    factorsAsMllib("many-ratings rank=16 maxIter=2 implicitPrefs=true")
    executorLogs should include("Users' factors are fetched")
  }
}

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

/** Two executors that share the host's GPU. `bin/busbar test --gpu` runs this. */
class MlGpuSuite extends TreesAndAls {
  override def needs = super.needs :+ Needs.Gpu
  override def options = super.options ++ installation.gpuOptions.toArray(Array.empty[String])
  override def settings = super.settings :+ "spark.busbar.gpu.memory.limit=160m"

  private def onGpu(kernels: Int)(fit: => Unit): Unit = {
    val before = value(Inspect.KERNELS_STARTED).toLong
    fit
    value(Inspect.KERNELS_STARTED).toLong should be > before + kernels
    executorLogs should not include "goes on with its CPU"
  }

  private val ManyCells = Seq(
    s"large $Tree $TenClasses maxDepth=3",
    s"large $Tree $TenClasses maxDepth=1 maxBins=700 $Weighted"
  )

  for (fit <- CoreTrees ++ TreeGrid.filterNot(_.matches("(wide|fashion) .*")) ++ ManyCells)
    test(s"on the GPU, MLlib's trees: $fit")(onGpu(1)(treesAsMllib(fit)))

  for (
    fit <- Seq(
      CoreAls,
      AlsGrid.head,
      "ratings rank=64 maxIter=2 implicitPrefs=true",
      "ratings rank=1 maxIter=2",
      "many-ratings rank=33 maxIter=2"
    )
  ) test(s"on the GPU, MLlib's factors: $fit")(onGpu(3)(factorsAsMllib(fit)))

  for (
    fit <- Seq(
      s"wide $Logistic maxIter=8 regParam=0.1 $Weighted",
      s"mixed $Logistic maxIter=8 regParam=0.1 $TenClasses $Weighted",
      s"thin $Logistic maxIter=8 $TenClasses",
      s"small $Svc maxIter=8 $Weighted",
      s"small $Linear maxIter=8 $TenClasses solver=\"l-bfgs\"",
      s"small $Linear maxIter=8 $TenClasses $Weighted loss=\"huber\"",
      s"small $Linear $TenClasses $Weighted solver=\"normal\"",
      s"thin $Linear $TenClasses regParam=1",
      s"far $Pca k=11",
      s"thin $Pca k=5",
      s"small $KMeans k=20 maxIter=4 $Weighted",
      s"lattice $KMeans k=7 maxIter=2 initMode=\"random\"",
      s"thin $KMeans k=3 maxIter=4",
      s"thin $KMeans k=3 maxIter=4 distanceMeasure=\"cosine\" $Weighted"
    )
  ) test(s"on the GPU, as MLlib: $fit")(onGpu(5)(sameAsMllib(fit)))

  test("the products are cuBLAS's and cuSPARSE's") {
    onGpu(5)(sameAsMllib(s"mixed $Logistic maxIter=2 regParam=0.1"))
    value(GpuJobs.LIBRARIES) shouldBe "dense true, sparse true"
  }

  test("tuning uploads each fold once, and its copies go when it does") {
    onGpu(5)(value(GpuJobs.TUNE) shouldBe "6 uploads, 0 bytes left")
  }

  for (fit <- Seq("pca", "normal") ++ Stepwise)
    test(s"on the GPU, columns far from zero cost no precision: $fit") {
      for (seed <- 1 to 3) {
        val before = value(GpuJobs.KERNELS).toLong
        asExactAsMllib(fit, seed)
        value(GpuJobs.KERNELS).toLong should be >= before + 10
      }
      executorLogs should not include "goes on with its CPU"
    }

  test("rows that do not fit on the GPU stream through it") {
    onGpu(100) {
      executorLogs should not include "streams some of its rows"
      sameAsMllib(s"huge $Logistic maxIter=3")
      executorLogs should include("streams some of its rows")
    }
  }

  test("a step that does not fit on the GPU goes on with the CPU") {
    executorLogs should not include "goes on with its CPU"
    sameAsMllib(s"wide $KMeans k=300 maxIter=1 initMode=\"random\"")
    executorLogs should include("goes on with its CPU")
  }
}

/**
 * Spark is told of a GPU that is not there, so the driver plans for one and the CPUs do the work.
 */
abstract class KeptInputOnARelease(override val release: String) extends SparkSuite with Slow {
  override def settings = {
    val script = Files.writeString(
      folder.resolve("gpu.sh"),
      "#!/bin/sh\necho '{\"name\":\"gpu\",\"addresses\":[\"0\"]}'\n"
    )
    script.toFile.setExecutable(true)
    Seq("worker", "executor", "task").map(role => s"spark.$role.resource.gpu.amount=1") :+
      s"spark.worker.resource.gpu.discoveryScript=$script"
  }

  test("tuning reads each fold once, but a user's function runs for each fit") {
    value(GpuJobs.READINGS) shouldBe "[3, 2]"
  }
}

class KeptInputSuite extends KeptInputOnARelease(Build.spark)
class KeptInput35Suite extends KeptInputOnARelease("3.5.10")
class KeptInput43Suite extends KeptInputOnARelease("4.3.0")

/** A GPU whose driver refuses all PTX. `bin/busbar test --gpu` runs this. */
class MlWithoutKernelsSuite extends FitSuite {
  override def needs = super.needs :+ Needs.Gpu
  override def options = super.options ++ installation.gpuOptions.toArray(Array.empty[String])
  override def settings = super.settings ++
    Seq("CUDA_DISABLE_PTX_JIT", "CUDA_CACHE_DISABLE").map(name => s"spark.executorEnv.$name=1")

  test("each rank moves to its CPU within the first stage, and says why once") {
    sameAsMllib(s"small $Logistic maxIter=3")
    driverLog should not include "resumes after"
    "its GPU cannot run Busbar's kernels .*CUDA_ERROR".r.findAllIn(executorLogs) should have size 2
  }
}
