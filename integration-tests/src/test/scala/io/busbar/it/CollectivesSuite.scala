package io.busbar.it

class CollectivesSuite extends SparkSuite {
  override def settings = Seq("spark.busbar.transport=ucx", "spark.busbar.timeout=3s")
  override def options =
    super.options ++ scala.jdk.javaapi.CollectionConverters.asScala(installation.gpuOptions)

  private def works(): Unit =
    value("CollectiveJobs.everyOperation") shouldBe "[[7, 1] true hello, [7, 1] true hello]"

  test("allreduce, broadcast and barrier run over UCX, with a rank that has no rows") {
    works()
    value("Inspect.collectivePaths") should fullyMatch regex s"\\[ucx/mapped, $SharedMemory]"
  }

  test("a barrier stage of the user's own can open communicators") {
    value("CollectiveJobs.openTwiceInABarrierStage") shouldBe "[6, 6]"
    error("CollectiveJobs.outsideABarrierStage") should include("on the thread of a barrier task")
  }

  test("device buffers are reduced over CUDA IPC") {
    assume(!installation.gpuOptions.isEmpty, "needs a GPU")
    value("CollectiveJobs.onTheGpu") shouldBe "[3.0, 3.0]"
    value("Inspect.collectivePaths") should include("ucx/cuda_ipc")
  }

  test("without a GPU, a request for device memory says why") {
    assume(installation.gpuOptions.isEmpty, "needs a host without a GPU")
    error("CollectiveJobs.onTheGpu") should include("spark.executor.resource.gpu.amount")
  }

  test("a healthy rank may be three times the timeout late") {
    value("CollectiveJobs.withRankOne late") shouldBe "[2.0, 2.0]"
  }

  for (
    (behaviour, message) <- Seq(
      "throwing" -> "bad row",
      "miscounting" -> "(10 doubles.*1,000,000 doubles|1,000,000 doubles.*10 doubles)",
      "returning" -> "rank 1 \\(executor.* left after allReduce #3, and never called allReduce #4",
      "stopped" -> "allReduce #4 in stage \\d+: rank 1 cannot be reached.*silent for 3000 ms",
      "killed" -> "(rank 1 cannot be reached|ResultTask\\(\\d+, 1\\).*ExecutorLostFailure)"
    )
  ) {
    test(s"a $behaviour rank fails the job and is named, and the next job works") {
      error(s"CollectiveJobs.withRankOne $behaviour") should include regex message
      works()
    }
  }
}
