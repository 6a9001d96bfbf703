package io.busbar.it

import io.busbar.bench.cluster.Hosts
import java.nio.charset.StandardCharsets
import java.nio.file.Files
import java.time.Duration
import io.busbar.it.jobs.{CollectiveJobs, FaultJobs, Inspect, SqlJobs}
import org.scalatest.concurrent.Eventually
import org.scalatest.time.SpanSugar._
import scala.jdk.CollectionConverters._
import scala.sys.process._

/** Two workers on hosts of their own, whose packets a test can capture. */
abstract class PacketCaptureSuite
    extends StandaloneSuite(Hosts.separate(3), service = false)
    with Eventually {
  override def needs = super.needs ++ Needs.SeparateHosts ++ Seq("ss", "tcpdump").map(Needs.command)

  /** Returns the addresses on which an executor's host listens, at ports that match a pattern. */
  protected def listening(host: Int, ports: String): Seq[String] =
    (hosts.inNetworkOf(host).asScala.toSeq ++ Seq("ss", "-Hltn")).!!.linesIterator
      .map(_.split("\\s+")(3).replaceAll("\\[::ffff:|]", ""))
      .filter(_.matches(s".*:$ports"))
      .toSeq
      .sorted

  /** Returns every packet between the two executors' hosts during some jobs, as text. */
  protected def captured(jobs: => Unit): String = {
    val file = folder.resolve("capture.pcap")
    val command = Seq(
      "tcpdump",
      "-i",
      "any",
      "-U",
      "-B",
      "65536",
      "-Z",
      "root",
      "-w",
      file.toString,
      "host",
      hosts.address(1),
      "and",
      "host",
      hosts.address(2)
    )
    val capture = hosts.start(
      1,
      command.asJava,
      Map.empty[String, String].asJava,
      folder.resolve("tcpdump.log")
    )
    try {
      eventually(timeout(30.seconds))(Files.readString(capture.log) should include("listening on"))
      jobs
      Thread.sleep(1500) // The kernel hands packets over once a second.
      Seq("sh", "-c", s"kill -INT ${capture.pid}").! shouldBe 0
      capture.finish(Duration.ofSeconds(30)) shouldBe 0
    } finally capture.close()
    Files.readString(file, StandardCharsets.ISO_8859_1)
  }
}

abstract class EncryptedSuite(collectivePaths: String) extends PacketCaptureSuite with Slow {
  override def settings = daemonSettings :+ "spark.busbar.shuffle.compress=never"

  test("traffic between hosts takes Netty, and holds no clear text") {
    value(Inspect.PIDS)
    val packets = captured {
      run(FaultJobs.UNHARMED)
      value(CollectiveJobs.BROADCAST_TEXT) shouldBe "[true, true]"
    }
    value(Inspect.COLLECTIVE_PATHS) shouldBe collectivePaths
    packets.length should be > 2000000
    packets.indexOf("value-of-row") shouldBe -1
    packets.indexOf("text-of-a-broadcast") shouldBe -1
  }
}

class WireEncryptionSuite extends EncryptedSuite("[netty, netty/polled]") {
  override def daemonSettings = Seq(
    "spark.authenticate=true",
    "spark.authenticate.secret=only-for-this-test",
    "spark.network.crypto.enabled=true"
  )
}

class SslSuite extends EncryptedSuite("[netty]") {
  private val Password = "only-for-this-test"

  private lazy val store = {
    val file = folder.resolve("keys.p12")
    val keytool = s"${sys.props("java.home")}/bin/keytool"
    Seq(
      keytool,
      "-genkeypair",
      "-keyalg",
      "RSA",
      "-dname",
      "CN=test",
      "-storepass",
      Password,
      "-keystore",
      s"$file"
    ).!!
    file
  }

  override def daemonSettings = Seq(
    "enabled=true",
    "protocol=TLSv1.3",
    s"keyStore=$store",
    s"keyStorePassword=$Password",
    s"keyPassword=$Password",
    s"trustStore=$store",
    s"trustStorePassword=$Password"
  ).map("spark.ssl.rpc." + _)
}

/** Each host has a second interface, which Spark does not use. */
class SecondInterfaceSuite extends PacketCaptureSuite with Slow {
  override def settings = Seq(
    "spark.busbar.interface=eth1",
    "spark.busbar.port=7100",
    "spark.busbar.ucx.port=7200",
    "spark.busbar.ucx.trustedNetwork=true",
    "spark.busbar.shuffle.compress=never"
  )

  override protected def prepare(made: Hosts): Unit = {
    def ip(host: Int, words: String) =
      (made.inNetworkOf(host).asScala.toSeq ++ s"ip $words".split(" ")).!!
    ip(1, s"link add eth1 type veth peer name eth1 netns ${made.inNetworkOf(2).asScala.last}")
    for (host <- 1 to 2) {
      ip(host, s"address add 198.19.0.$host/24 dev eth1")
      ip(host, "link set eth1 up")
    }
  }

  test(
    "Busbar listens on the interface and the ports that it is told to, and sends nothing elsewhere"
  ) {
    sameAsStock(FaultJobs.UNHARMED, "ucx/tcp")
    listening(2, "7[12]\\d\\d") should have size 2
    all(listening(2, "7[12]\\d\\d")) should fullyMatch regex "198.19.0.2:7(100|2[01]\\d)"
    captured(run(FaultJobs.UNHARMED)).indexOf("value-of-row") shouldBe -1
  }
}

/** The second worker's executors find no UCX. */
class MixedClusterSuite extends PacketCaptureSuite with Slow {
  override def settings =
    Seq("spark.busbar.ucx.home=../../ucx", "spark.busbar.shuffle.compress=never")

  override protected def prepare(made: Hosts): Unit = Files.createSymbolicLink(
    Files.createDirectories(folder.resolve("worker-1")).resolve("ucx"),
    installation.ucx
  )

  test("an executor with UCX and one without exchange data over Netty, on Spark's interface") {
    value(Inspect.LINKS) shouldBe "[[netty, ucx], [netty]]"
    // Also shows that a capture would see clear text if there were any.
    captured {
      run(FaultJobs.UNHARMED)
      value(CollectiveJobs.BROADCAST_TEXT) shouldBe "[true, true]"
    } should (include("value-of-row") and include("text-of-a-broadcast"))
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE, "netty")
    value(Inspect.COLLECTIVE_PATHS) shouldBe "[netty, netty/polled]"
  }
}
