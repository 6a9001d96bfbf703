package io.busbar.it

import io.busbar.bench.cluster.Hosts
import io.busbar.tools.launch.ChildProcess
import scala.jdk.CollectionConverters._

/** Two bare transports on one host, of which the second has some namespaces of its own. */
class NamespacesSuite extends IntegrationSuite {
  override def needs = Needs.SeparateHosts :+ Needs.Ucx

  private val Quick = Set(Set("net", "pid", "mount"))

  private var started = List.empty[AutoCloseable]
  private lazy val folder = Build.workFolder(suiteName)
  private lazy val hosts = {
    val made = Hosts.separate(2)
    started ::= made
    made
  }
  private lazy val first = start(Set.empty, "first")

  /** With PIDs of its own but no mounts, it sees the /proc of the first. */
  private def start(own: Set[String], name: String): BarePeer = {
    val host = if (own("net")) 1 else 0
    val mounts = "mount -t proc proc /proc && mount -t tmpfs tmpfs /dev/shm && "
    val prefix = hosts.inNetworkOf(host).asScala ++ Seq("unshare", "--fork") ++
      (own - "net").map("--" + _) ++
      Seq("sh", "-c", (if (own("mount")) mounts else "") + "exec \"$@\"", "sh")
    val peer = new BarePeer("ucx", hosts.address(host))((command, environment) =>
      new ChildProcess(
        (prefix ++ command.asScala).asJava,
        hosts.address(host),
        environment,
        folder.resolve(s"$name.log")
      )
    )
    started ::= peer.child
    peer
  }

  for (own <- Set("ipc", "net", "pid", "mount").subsets()) {
    val name = if (own.isEmpty) "no" else own.mkString("+")
    // UCX's shared memory can neither wake a peer in another network, nor watch one with other PIDs.
    val paths =
      if (own("ipc")) "ucx/tcp"
      else if (own("net") || own("pid")) "ucx/mapped, ucx/tcp"
      else "ucx/mapped, ucx/(posix|sysv)"

    test(
      s"a peer with $name namespaces of its own is reached over $paths",
      Needs.SlowFlag.unless(Quick(own))
    ) {
      val second = start(own, name)
      // Either side may be the one that connects.
      val order = if (own.size % 2 == 0) Seq(first, second) else Seq(second, first)
      for (Seq(from, to) <- Seq(order, order.reverse))
        from.ask("echo", to) should fullyMatch regex s"\\[$paths]"
      second.child.writeLine("stop")
      second.answer() should startWith("left: ")
    }
  }

  override def afterAll(): Unit = started.foreach(_.close())
}
