package io.busbar.it

import scala.jdk.CollectionConverters._

import io.busbar.bench.cluster.Hosts
import io.busbar.it.jobs.{CollectiveJobs, FaultJobs, Inspect, SqlJobs}

/** Executors on separate hosts that have no RDMA. */
class TwoHostsSuite extends StandaloneSuite(Hosts.separate(3), service = false) {
  override def needs = super.needs ++ Needs.SeparateHosts

  // Spark starts a second attempt only on another host.
  override def settings = Seq(
    "spark.speculation=true",
    "spark.speculation.quantile=0.5",
    "spark.speculation.efficiency.enabled=false"
  )

  test("between hosts without RDMA, Netty carries all, and that is no fallback") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE, "netty")
    value(CollectiveJobs.EVERY_OPERATION) shouldBe "[[7, 1] true hello, [7, 1] true hello]"
    value(Inspect.COLLECTIVE_PATHS) shouldBe "[netty, netty/polled]"
    workersLogs should (include("within this host only") and not include "over netty")
  }

  test(
    "an executor has UCX, and listens only on Spark's port and Busbar's Netty port",
    Needs.command("ss")
  ) {
    value(Inspect.LINKS) shouldBe "[[netty, ucx], [netty, ucx]]"
    val listening = (1 to 2).flatMap { host =>
      sys.process.Process(hosts.inNetworkOf(host).asScala.toSeq ++ Seq("ss", "-Hltnp")).lazyLines
    }
    for (pid <- value(Inspect.PIDS).drop(1).dropRight(1).split(", "))
      listening.filter(line => line.contains(s"pid=$pid,") && !line.contains("127.0.0.1")) should
        have size 2
  }

  test("readers see one attempt of a speculated task") {
    value(FaultJobs.SPECULATE) shouldBe sameAsStock(FaultJobs.UNHARMED, "netty")("value")
  }
}
