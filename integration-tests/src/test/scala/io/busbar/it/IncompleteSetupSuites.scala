package io.busbar.it

import io.busbar.it.jobs.{CollectiveJobs, FaultJobs, Inspect, RddJobs, SqlJobs}

/** As a user would start it: plain spark-submit, the jar, and the two settings. */
class WithoutUcxSuite extends SparkSuite {
  override def needsUcx = false
  override def sharesDriver = false
  override def withBusbar(arguments: Seq[String]): Seq[String] =
    Seq(
      "spark.plugins=io.busbar.BusbarPlugin",
      "spark.shuffle.manager=io.busbar.shuffle.BusbarShuffleManager",
      "spark.busbar.ucx.home=nowhere",
      "spark.busbar.memory.limt=1g"
    ).flatMap(Seq("--conf", _)) ++ arguments.map(
      _.replace(installation.toolsJar.toString, s"${installation.toolsJar},${installation.jar}")
    )

  test("jobs run over shared memory beside Netty, and one line says why") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE, "(netty)?netty/mapped")
    value(CollectiveJobs.EVERY_OPERATION) shouldBe "[[7, 1] true hello, [7, 1] true hello]"
    value(Inspect.COLLECTIVE_PATHS) should include("netty/mapped")
    driverLog should include regex "Busbar uses Netty, because there is no lib/libucp.so.0 .*bin/busbar setup"
  }

  test("a misspelt setting gets a suggestion") {
    driverLog should include("Did you mean spark.busbar.memory.limit?")
  }
}

/** As in a container with Docker's defaults. */
class SmallSharedMemorySuite extends SparkSuite with Slow {
  override def needs = super.needs ++ Needs.MountNamespace
  override def launcher = Seq(
    "unshare",
    "--mount",
    "sh",
    "-c",
    """mount -t tmpfs -o size=64m tmpfs /dev/shm && exec "$@"""",
    "sh"
  )

  test("64 MiB of /dev/shm is enough for shared memory") {
    sameAsStock(FaultJobs.UNHARMED)
  }
}

class ManagerWithoutPluginSuite extends SparkSuite {
  override def needsUcx = false
  override def options = Seq("--master", "local[2]")
  override def withBusbar(arguments: Seq[String]): Seq[String] =
    super
      .withBusbar(arguments)
      .map(_.replace("spark.plugins=io.busbar.BusbarPlugin", "spark.plugins="))

  test("the job runs on stock's shuffle, and the log names the line to add") {
    value(RddJobs.REDUCE_BY_KEY) should startWith("5000 rows")
    value(Inspect.HANDLE) shouldBe "BypassMergeSortShuffleHandle"
    driverLog should include("Add: spark.plugins io.busbar.BusbarPlugin")
  }
}
