package io.busbar.it

import io.busbar.bench.cluster.Hosts
import scala.jdk.CollectionConverters._
import scala.sys.process._

/** Bare transports on three hosts, under the faults of a network. */
abstract class SeveralHostsSuite(link: String, path: String) extends IntegrationSuite {
  override def needs = super.needs ++ Needs.SeparateHosts :+ Needs.Ucx.unless(link != "ucx")

  private class Peer(host: Int)
      extends BarePeer(link, hosts.address(host))(
        hosts.start(host, _, _, folder.resolve(s"$host.log"))
      ) {
    started ::= child

    def signal(which: String): Unit = Seq("sh", "-c", s"kill -$which ${child.pid}").! shouldBe 0
  }

  private var started = List.empty[AutoCloseable]
  private lazy val folder = Build.workFolder(suiteName)
  private lazy val hosts = {
    val made = Hosts.separate(3)
    started ::= made
    made
  }
  private lazy val peers = (0 to 2).map(new Peer(_))

  private def works(from: Int, to: Int): Unit =
    peers(from).ask("echo", peers(to)) shouldBe s"[$path]"

  /** Drops the packets that reach a host and match a rule, and checks that there were some. */
  private def dropping(host: Int, rule: String)(body: => Unit): Unit = {
    def nft(words: String) = (hosts.inNetworkOf(host).asScala.toSeq ++ Seq("nft", words)).!!
    nft(
      s"add table ip t; add chain ip t c { type filter hook input priority 0; }; add rule ip t c $rule counter drop"
    )
    try {
      body
      nft("list table ip t") should include regex "counter packets [1-9]"
    } finally nft("delete table ip t")
  }

  /**
   * Waits out the timeout, at which the other peer may still fail transfers because of the fault.
   */
  private def settle(): Unit = Thread.sleep(1000L * (BarePeer.TimeoutSeconds + 1))

  test("every host reaches every other over TCP") {
    for (from <- 0 to 2; to <- 0 to 2 if from != to) works(from, to)
  }

  test("packet loss only slows transfers", Needs.command("nft")) {
    dropping(2, "numgen inc mod 50 == 0")(for (_ <- 1 to 5) works(1, 2))
  }

  test(
    "a partition fails what is under way, spares the third host, and heals",
    Needs.command("nft")
  ) {
    peers(1).ask("stream", peers(2)) shouldBe "streaming"
    dropping(2, s"ip saddr ${hosts.address(1)}") {
      peers(1).answer() should include(s"with the peer at ${hosts.address(2)} failed")
      works(0, 2)
      works(1, 0)
      settle()
    }
    works(1, 2)
    works(2, 1)
  }

  test("a stopped peer fails what is under way, and is reached again once it resumes") {
    peers(0).ask("stream", peers(1)) shouldBe "streaming"
    peers(1).signal("STOP")
    try peers(0).answer() should include(s"with the peer at ${hosts.address(1)} failed")
    finally peers(1).signal("CONT")
    settle()
    works(0, 1)
  }

  test("a killed peer fails what is under way, and its successor is reached") {
    peers(0).ask("stream", peers(2)) shouldBe "streaming"
    peers(2).signal("KILL")
    peers(0).answer() should include(s"with the peer at ${hosts.address(2)} failed")
    peers(0).ask("echo", new Peer(2)) shouldBe s"[$path]"
  }

  test("after all that, a clean stop leaves nothing") {
    peers(0).child.writeLine("stop")
    peers(0).answer() shouldBe "left: []"
  }

  override def afterAll(): Unit = started.foreach(_.close())
}

class SeveralUcxHostsSuite extends SeveralHostsSuite("ucx", "ucx/tcp")

class SeveralNettyHostsSuite extends SeveralHostsSuite("netty", "netty") with Slow
