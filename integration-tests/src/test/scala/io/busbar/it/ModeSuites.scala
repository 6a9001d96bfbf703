package io.busbar.it

import scala.jdk.CollectionConverters._

import io.busbar.bench.cluster.{Hosts, StandaloneCluster}
import io.busbar.it.jobs.{
  AggregateJobs,
  CollectiveJobs,
  FaultJobs,
  GeneratedQueryJobs,
  Inspect,
  RddJobs,
  ServiceJobs,
  SqlJobs
}
import io.busbar.tools.ChildProcess

/** Gives the master and the workers of a standalone cluster the options of a short-lived JVM. */
object QuickDaemons {
  private val Script =
    """export SPARK_DAEMON_JAVA_OPTS="$SPARK_DAEMON_JAVA_OPTS $1" && shift && exec "$@""""

  def on(hosts: Hosts): Hosts = {
    val wrapper = Seq("sh", "-c", Script, "sh", s"${Jvm.Quick} ${ClassArchive.options}")
    for (host <- 0 to 2) hosts.wrap(host, wrapper.asJava)
    hosts
  }
}

/** A suite whose application runs on a standalone master and two workers. */
abstract class StandaloneSuite(hostsOf: => Hosts, service: Boolean) extends SparkSuite {
  private var toClose = List.empty[AutoCloseable]

  protected lazy val hosts: Hosts = {
    val made = QuickDaemons.on(hostsOf)
    toClose ::= made
    prepare(made)
    made
  }

  protected def daemonSettings: Seq[String] = Nil

  /** Changes the hosts before Spark starts on them. */
  protected def prepare(made: Hosts): Unit = ()

  override def options: Seq[String] = Nil

  override def submit(arguments: Seq[String], log: String): ChildProcess = {
    val cluster = new StandaloneCluster(
      installation,
      hosts,
      StandaloneCluster.Size.twoWorkers(1),
      service,
      folder,
      daemonSettings: _*
    )
    toClose ::= cluster
    cluster.submit(log.stripSuffix(".log"), arguments.asJava)
  }

  override def afterAll(): Unit =
    try super.afterAll()
    finally toClose.foreach(_.close())
}

class ShuffleServiceSuite extends StandaloneSuite(Hosts.single(), service = true) {
  // Else Spark's client would read this host's files itself, and never ask the service.
  override def settings =
    Seq("spark.shuffle.readHostLocalDisk=false", "spark.busbar.memory.limit=48m")

  test("Busbar writes, and fetches from live executors") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE)
    sameAsStock(RddJobs.NOTHING, remotePath = "")
    value(SqlJobs.BLOCKS_FETCHED.on("true")) should
      fullyMatch regex """\[(1 local, 2|2 local, 1) remote]"""
  }

  test("a dead executor's output comes from the service, with no map task run again") {
    val expected = sameAsStock(FaultJobs.UNHARMED)("value")
    val result = run(FaultJobs.KILL_AN_EXECUTOR)
    (result("value"), result("retriedStages"), result("mapTasks")) shouldBe (expected, "0", "4")
  }
}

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
    value(Inspect.COLLECTIVE_PATHS) shouldBe "[netty]"
    workersLogs should (include("within this host only") and not include "over netty")
  }

  test("an executor has UCX, and listens only on Spark's port and Busbar's Netty port", Needs.command("ss")) {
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

class PushBasedSuite extends SparkSuite with Slow {
  override def settings = Seq(
    "spark.shuffle.service.enabled=true",
    s"spark.shuffle.service.port=${StandaloneCluster.freePort()}",
    "spark.shuffle.push.enabled=true",
    "spark.reducer.maxSizeInFlight=1g", // So that large blocks share a request.
    "spark.shuffle.push.maxBlockSizeToPush=8m",
    "spark.shuffle.push.minShuffleSizeToWait=0",
    "spark.shuffle.push.finalize.timeout=3s",
    "spark.serializer=org.apache.spark.serializer.KryoSerializer",
    "spark.testing=true",
    s"spark.test.home=${installation.sparkHome}"
  )

  test("merged chunks of Busbar's blocks give stock's rows") {
    val result = run(ServiceJobs.PUSH)
    result("mergedChunks").toInt should be > 0
    result("value") shouldBe sameAsStock(FaultJobs.UNHARMED)("value")
  }

  test("a damaged chunk blames its own merger") {
    value(ServiceJobs.READ_A_DAMAGED_CHUNK) should
      (startWith("localhost, partition 3") and include("checksum"))
  }

  test("the service gives a reader several ranges of one map") {
    value(ServiceJobs.READ_AROUND_GAPS_FROM_THE_SERVICE) shouldBe "600"
  }
}

class DecommissionSuite extends SparkSuite {
  override def settings = Seq(
    "spark.decommission.enabled=true",
    "spark.storage.decommission.enabled=true",
    "spark.storage.decommission.replicationReattemptInterval=500ms"
  )

  test("migrated output is read, with no map task run again") {
    val expected = sameAsStock(FaultJobs.UNHARMED)("value")
    val result = run(ServiceJobs.DECOMMISSION)
    (result("value"), result("retriedStages"), result("mapTasks")) shouldBe (expected, "0", "4")
  }
}

class FallbackStorageSuite extends SparkSuite with Slow {
  override def options = Seq("--master", "local-cluster[1,1,1024]")
  override def settings = Seq(
    "spark.decommission.enabled=true",
    "spark.storage.decommission.enabled=true",
    "spark.storage.decommission.replicationReattemptInterval=500ms",
    s"spark.storage.decommission.fallbackStorage.path=file:$folder/fallback/"
  )

  test("the next executor reads output from fallback storage, with no map task run again") {
    value(Inspect.HANDLE) shouldBe "BusbarHandle"
    val result = run(ServiceJobs.DECOMMISSION_ALONE)
    (result("retriedStages"), result("mapTasks")) shouldBe ("0", "4")
    result("value") shouldBe value(FaultJobs.UNSHUFFLED)
  }
}

class DynamicAllocationSuite extends SparkSuite {
  override def settings = Seq(
    "spark.executor.cores=1",
    "spark.dynamicAllocation.enabled=true",
    "spark.dynamicAllocation.shuffleTracking.enabled=true",
    "spark.dynamicAllocation.initialExecutors=1",
    "spark.locality.wait=0",
    "spark.memory.offHeap.enabled=true",
    "spark.memory.offHeap.size=256m"
  )

  test("an executor that joins in the middle of a job fetches and serves, from the off-heap pool") {
    value(ServiceJobs.LATE_EXECUTOR) shouldBe sameAsStock(FaultJobs.UNHARMED)("value")
  }
}

class SecuritySuite extends SparkSuite with Background {
  override def settings = Seq(
    "spark.authenticate=true",
    "spark.authenticate.secret=only-for-this-test",
    "spark.network.crypto.enabled=true",
    "spark.io.encryption.enabled=true",
    "spark.shuffle.compress=false",
    "spark.busbar.memory.limit=8m",
    "spark.cleaner.referenceTracking=false"
  )

  test("encrypted output gives stock's rows in batched fetches, and leaves no clear text") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE)
    sameAsStock(FaultJobs.UNHARMED)
    value(Inspect.LEAST_DISK_MIB).toInt should be > 0
    value(Inspect.CLEAR_TEXT_FILES) should fullyMatch regex "0 of [1-9].*"
  }

  test("an executor listens on Spark's port and Busbar's Netty port, and on none of UCX's", Needs.command("ss")) {
    val listening = sys.process.Process("ss -Hltnp").!!.linesIterator.toSeq
    for (pid <- value(Inspect.PIDS).drop(1).dropRight(1).split(", ")) {
      listening.filter(_.contains(s"pid=$pid,")) should have size 2
    }
  }

  test("Netty carries fetches under authentication and encryption") {
    value(FaultJobs.DROP_THE_CONNECTION) shouldBe sameAsStock(FaultJobs.UNHARMED, "netty")(
      "value"
    )
  }
}

/** As a user would start it: plain spark-submit, the jar, and the two settings. */
class WithoutUcxSuite extends SparkSuite with Background {
  override def needsUcx = false
  override def withBusbar(arguments: Seq[String]): Seq[String] =
    Seq(
      "spark.plugins=io.busbar.BusbarPlugin",
      "spark.shuffle.manager=io.busbar.shuffle.BusbarShuffleManager",
      "spark.busbar.ucx.home=nowhere",
      "spark.busbar.memory.limt=1g"
    ).flatMap(Seq("--conf", _)) ++ arguments.map(
      _.replace(installation.toolsJar.toString, s"${installation.toolsJar},${installation.jar}")
    )

  test("jobs run over Netty, and one line says why") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE, "netty")
    value(CollectiveJobs.EVERY_OPERATION) shouldBe "[[7, 1] true hello, [7, 1] true hello]"
    value(Inspect.COLLECTIVE_PATHS) shouldBe "[netty]"
    driverLog should include regex "Busbar uses Netty, because there is no lib/libucp.so.0 .*bin/busbar setup"
  }

  test("a misspelt setting gets a suggestion") {
    driverLog should include("Did you mean spark.busbar.memory.limit?")
  }
}

/** As in a container with Docker's defaults. */
class SmallSharedMemorySuite extends SparkSuite {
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

class ManagerWithoutPluginSuite extends SparkSuite with Background {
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

/** Shuffles, SQL and collectives with the same jar on another release of Spark. */
abstract class ReleaseSuite(override val release: String) extends SqlRules {
  override def settings =
    EveryJoinShuffles ++ Seq(
      "spark.busbar.collectives.slotTimeout=2s",
      "spark.shuffle.readHostLocalDisk=true"
    )

  test(s"Spark $release gives stock's answers") {
    for (
      job <- Seq(
        RddJobs.REDUCE_BY_KEY,
        RddJobs.SORT_BY_KEY,
        RddJobs.KRYO,
        SqlJobs.JOIN_AND_AGGREGATE
      )
    ) sameAsStock(job)
    everyRuleFires()
    run(GeneratedQueryJobs.CREATE_TABLES)
    run(GeneratedQueryJobs.COMPARE.on(s"0 ${if (Build.slow) 100 else 6}"))
    if (release >= "4.1") sameAsStock(SqlJobs.STATISTICS)
    sameAsStock(SqlJobs.BLOCKS_FETCHED.on("true"))
    value(Inspect.SLOTS) shouldBe "[1 cores, 1 slots]"
    value(
      CollectiveJobs.ON_SEVERAL_RANKS.on("2")
    ) shouldBe "[01, 1 sum, min NaN, untouched true, largest half 1]"
    value(AggregateJobs.WITH_A_RETRY) should startWith("equal true")
    error(CollectiveJobs.ONE_RANK_TOO_MANY) should include("but the cluster has 2")
    value(CollectiveJobs.EVERY_OPERATION) shouldBe "[[7, 1] true hello, [7, 1] true hello]"
  }
}

/** Also runs a few small fits, which are too short to need an application with the C2 compiler. */
class Spark35Suite extends ReleaseSuite("3.5.10") with FitsOnARelease {
  override def executorJvm = Jvm.Quick
  override def runsEveryFit = false
}

class Spark40Suite extends ReleaseSuite("4.0.5") with Slow
class Spark42Suite extends ReleaseSuite("4.2.1") with Slow
class Spark43Suite extends ReleaseSuite("4.3.0")
