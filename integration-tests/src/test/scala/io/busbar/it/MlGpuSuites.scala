package io.busbar.it

import java.nio.file.Files

import io.busbar.it.jobs.{GpuJobs, Inspect}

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
