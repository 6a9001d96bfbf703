package io.busbar.it

import io.busbar.tools.launch.ChildProcess
import java.time.Duration
import scala.jdk.CollectionConverters._

/** A transport without Spark, in a process of its own: an `EchoPeer`, which `start` starts. */
class BarePeer(link: String, address: String)(
    start: (java.util.List[String], java.util.Map[String, String]) => ChildProcess
) {
  val child: ChildProcess = start(
    Build
      .installation(Build.sparkHome(Build.spark))
      .java(
        BarePeer.classes.asJava,
        "io.busbar.transport.internal.EchoPeer",
        Seq(link, address, BarePeer.TimeoutSeconds.toString).asJava
      ),
    Map("JAVA_TOOL_OPTIONS" -> BarePeer.JavaOptions).asJava
  )

  lazy val name: String = answer()

  def answer(): String =
    child.readLine(BarePeer.Patience).orElseThrow(() => child.failure("ended early"))

  def ask(request: String, other: BarePeer): String = {
    name
    child.writeLine(s"$request ${other.name}")
    answer()
  }
}

object BarePeer {
  val TimeoutSeconds = 4

  /** A peer that has a transfer pending for much longer than its timeout ends without an answer. */
  private val Patience = Duration.ofMinutes(1)

  private val JavaOptions =
    s"${Jvm.Quick} -XX:-UsePerfData -Dbusbar.test.ucxHome=${Build.home}/.deps/ucx"

  private def classes =
    Seq("gpu-memory", "transport").map(module =>
      Build.home.resolve(s"$module/target/test-classes")
    ) :+
      Build.jarOf(classOf[org.assertj.core.api.Assertions])
}
