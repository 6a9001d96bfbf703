package io.busbar.it

import scala.jdk.CollectionConverters._

import io.busbar.bench.cluster.{Hosts, StandaloneCluster}
import io.busbar.tools.launch.ChildProcess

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
  override def sharesDriver = false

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
