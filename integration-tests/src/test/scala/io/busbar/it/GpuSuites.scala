package io.busbar.it

import scala.jdk.CollectionConverters._
import scala.util.Using

import io.busbar.it.jobs.{CollectiveJobs, ContextJobs, CudfJobs, GpuJobs, Inspect}

/** Two executors that share the host's GPU, with cuDF. `bin/busbar test --gpu` runs these. */
abstract class CudfSuite(more: String*) extends SparkSuite {
  override def needs = super.needs :+ Needs.Gpu
  override def options = super.options ++ installation.gpuOptions.asScala
  override def settings = more ++ Seq(
    s"spark.driver.extraClassPath=${installation.cudf}",
    s"spark.executor.extraClassPath=${installation.cudf}",
    "spark.busbar.transport=ucx"
  )

  protected def keepsEachContext(): Unit =
    test("a thread that calls a collective keeps its own CUDA context, or none") {
      for (context <- Seq("none", "second"))
        value(ContextJobs.ALL_REDUCE.on(s"$context")) shouldBe
          "[right true kept true, right true kept true]"
    }

  protected def givesEveryRow(partitions: Int = 5): Unit =
    value(CudfJobs.MIXED_COLUMNS.on(s"$partitions")) shouldBe "equal true, together true"
}

class DirectGpuSuite extends CudfSuite() {
  for (
    (mode, shared) <- Seq(
      "CUDA_DEFAULT" -> true,
      "POOL" -> true,
      "ARENA" -> true,
      "CUDA_ASYNC" -> false
    )
  )
    test(s"cuDF's buffers from RMM's $mode are summed where they lie, or else over CUDA IPC") {
      value(CudfJobs.ALL_REDUCE.on(s"$mode")) shouldBe s"[right true, shared $shared]"
      val paths = value(Inspect.COLLECTIVE_PATHS)
      paths should (include("shared GPU") and not include "staged")
      paths.contains("ucx/cuda_ipc") shouldBe !shared
    }

  test("Busbar's own buffers are summed on the GPU, and its timers feed Spark's metrics") {
    value(CollectiveJobs.ON_THE_GPU) shouldBe "[3.0, 3.0]"
    value(Inspect.GAUGE.on("gpu.kernelNanos")).toLong should be > 0L
  }

  keepsEachContext()

  for (kind <- Seq("HOST", "PINNED", "array"))
    test(s"the kernel of a rank on the GPU sums its peer's $kind memory too") {
      value(GpuJobs.MIXED.on(s"$kind")) shouldBe "[3.0, 3.0] leased true"
    }

  test("tables with strings, nulls and nested columns, and empty ones, go from GPU to GPU") {
    for (partitions <- Seq(1, 5, 200)) givesEveryRow(partitions)
    value(CudfJobs.PATHS) shouldBe "[ucx/cuda_ipc]"
    error(CudfJobs.BAD_KEY_COLUMN) should include(
      "The key columns are [4], but a table has 4 columns"
    )
  }

  test("with Busbar's shuffle off, the tables travel in stock's") {
    sameAsStock(CudfJobs.MIXED_COLUMNS.on("3"), remotePath = "")(
      "stock"
    ) shouldBe "equal true, together true"
  }

  test("a lost executor's tables are made again, and a removed shuffle frees the GPU") {
    val result = run(CudfJobs.LARGE.on("kill"))
    result("value") shouldBe "right true from [DEVICE], then []"
    result("mapTasks").toInt should be > 6
  }
}

class StagedGpuSuite
    extends CudfSuite(
      "spark.busbar.gpu.staging=always",
      "spark.busbar.gpu.memory.limit=48m",
      "spark.busbar.memory.limit=32m"
    ) {
  test("a setting forces the staged path") {
    value(CollectiveJobs.ON_THE_GPU) shouldBe "[3.0, 3.0]"
    value(Inspect.COLLECTIVE_PATHS) should (include(
      "ucx/mapped staged"
    ) and not include "cuda_ipc" and not include "shared GPU")
    givesEveryRow()
    value(CudfJobs.PATHS) should (include("staged") and not include "cuda_ipc")
  }

  keepsEachContext()

  test("tables beyond the limit spill to the host and to disk") {
    value(CudfJobs.LARGE) shouldBe "right true from [DEVICE, HOST, DISK], then []"
  }
}

class ReplicatedGpuSuite extends CudfSuite("spark.busbar.shuffle.replication=2") {
  test("with two copies, a lost executor's tables are not made again") {
    givesEveryRow()
    val result = run(CudfJobs.LARGE.on("kill"))
    result("value") should startWith("right true")
    (result("mapTasks"), result("retriedStages")) shouldBe ("6", "0")
  }
}

class DoctorGpuSuite extends CudfSuite() {
  test("the doctor runs a kernel on each executor's GPU") {
    val job = Seq("--class", "io.busbar.tools.jobs.DoctorJob", installation.toolsJar.toString, "2")
    val jvms = Seq("driver", "executor").flatMap(role =>
      Seq("--conf", s"spark.$role.defaultJavaOptions=${Jvm.Quick}")
    )
    val printed =
      Using.resource(submit(withBusbar(options ++ jvms ++ job)))(Output.of(_).mkString("\n"))
    withClue(printed)("\"runsKernels\":true".r.findAllIn(printed).size shouldBe 2)
  }
}

abstract class GpuFaultSuite(staging: String, path: String)
    extends CudfSuite(
      s"spark.busbar.gpu.staging=$staging",
      "spark.busbar.timeout=3s",
      "spark.shuffle.io.retryWait=1s"
    ) {
  test("tables are fetched again from a peer that was stopped past the deadline") {
    givesEveryRow()
    value(CudfJobs.PATHS) should include(path)
    val result = run(CudfJobs.STOP_THE_PEER)
    (result("value"), result("retriedStages")) shouldBe ("true", "0")
    executorLogs should include regex "fetches a table of map \\d+ in shuffle \\d+ again"
    givesEveryRow()
  }
}

class DirectGpuFaultSuite extends GpuFaultSuite("auto", "ucx/cuda_ipc")

class StagedGpuFaultSuite extends GpuFaultSuite("always", "staged")
