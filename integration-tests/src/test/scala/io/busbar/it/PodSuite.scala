package io.busbar.it

import scala.jdk.CollectionConverters._

import io.busbar.bench.cluster.Hosts
import io.busbar.it.jobs.{CollectiveJobs, Inspect, SqlJobs, TreeJobs}

/** Each worker, and so its executor, has what a strict Kubernetes pod gives. No Kubernetes runs. */
class PodSuite extends StandaloneSuite(Hosts.separate(3), service = false) with Slow {
  override def settings = Seq("spark.busbar.transport=ucx")

  override protected def prepare(made: Hosts): Unit = for (host <- 1 to 2) {
    val pod = Build.home.resolve("integration-tests/src/test/scripts/pod")
    made.wrap(host, Seq(s"$pod", s"app-exec-$host", s"$folder").asJava)
  }

  test("the executors are confined") {
    assumeRoot()
    value(Inspect.CONFINEMENT) shouldBe
      "[user ?, name resolves false, writes to / false, runs from /tmp false, /dev/shm 64]"
  }

  test("SQL and collectives run on UCX") {
    assumeRoot()
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE, "ucx/tcp")
    value(CollectiveJobs.EVERY_OPERATION) shouldBe "[[7, 1] true hello, [7, 1] true hello]"
    value(Inspect.COLLECTIVE_PATHS) shouldBe "[ucx/tcp]"
  }

  test("a fit runs in one stage") {
    assumeRoot()
    value(TreeJobs.VERSUS.on("small classification.DecisionTreeClassifier maxDepth=3"))
    driverLog should include("trained on 2 ranks")
  }
}
