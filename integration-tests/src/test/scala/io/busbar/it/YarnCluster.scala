package io.busbar.it

import java.nio.file.{Files, Path}

import scala.collection.mutable
import scala.jdk.CollectionConverters._

import io.busbar.bench.cluster.Hosts
import io.busbar.tools.launch.ChildProcess
import org.scalatest.concurrent.Eventually._
import org.scalatest.time.SpanSugar._

/** Hadoop's ResourceManager on host 0, and a NodeManager on each host that is asked for. */
class YarnCluster(spark: Path, folder: Path) extends AutoCloseable {
  private val Ready = "(?s).*(Transitioned to active state|Registered with ResourceManager).*"
  private val hosts = Hosts.separate(4)
  private val daemons = mutable.Map.empty[Int, ChildProcess]
  private var starts = 0

  private val settings = Map(
    "yarn.resourcemanager.hostname" -> hosts.address(0),
    "yarn.resourcemanager.scheduler.class" ->
      "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler",
    "yarn.scheduler.minimum-allocation-mb" -> "128",
    // For so long, the largest container is not bounded by the nodes that are there.
    "yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms" -> "3600000",
    "yarn.nm.liveness-monitor.expiry-interval-ms" -> "15000",
    "yarn.nodemanager.hostname" -> "${node.address}",
    "yarn.nodemanager.resource.memory-mb" -> "${node.memory}",
    "yarn.nodemanager.local-dirs" -> "${node.folder}/local",
    "yarn.nodemanager.log-dirs" -> "${node.folder}/logs",
    "yarn.nodemanager.remote-app-log-dir" -> "${node.folder}/remote",
    "yarn.nodemanager.pmem-check-enabled" -> "true",
    "yarn.nodemanager.vmem-check-enabled" -> "false",
    "yarn.nodemanager.container-monitor.interval-ms" -> "1000",
    "yarn.nodemanager.disk-health-checker.enable" -> "false",
    "yarn.nodemanager.env-whitelist" -> "JAVA_HOME,PATH,HADOOP_CONF_DIR",
    "yarn.nodemanager.aux-services" -> "spark_shuffle",
    "yarn.nodemanager.aux-services.spark_shuffle.class" -> classOf[jobs.YarnShuffle].getName
  )

  private val conf = Files.createDirectory(folder.resolve("conf"))
  Files.writeString(
    conf.resolve("yarn-site.xml"),
    settings
      .map { case (name, value) => s"<property><name>$name</name><value>$value</value></property>" }
      .mkString("<configuration>\n", "\n", "\n</configuration>\n")
  )

  private val environment = Map(
    "HADOOP_CONF_DIR" -> s"$conf",
    "JAVA_HOME" -> sys.props("java.home"),
    "SPARK_HOME" -> s"$spark"
  )

  start(0, "resourcemanager.ResourceManager")

  def startNode(host: Int, memoryMib: Int): Unit = start(
    host,
    "nodemanager.NodeManager",
    s"-Dnode.address=${hosts.address(host)}",
    s"-Dnode.memory=$memoryMib",
    s"-Dnode.folder=$folder/node-$starts"
  )

  /** Kills a NodeManager with all its containers, as the loss of its host would. */
  def killNode(host: Int): Unit = daemons.remove(host).foreach(_.close())

  /** Returns the hosts on which a container runs a class. */
  def running(mainClass: String): Seq[Int] = daemons.toSeq.collect {
    case (host, daemon) if ProcessHandle.of(daemon.pid).get.descendants.anyMatch { process =>
          scala.util
            .Try(Files.readString(Path.of(s"/proc/${process.pid}/cmdline")))
            .toOption
            .exists(_.contains(mainClass))
        } =>
      host
  }

  /** Returns what the NodeManagers, or else their containers, have logged so far. */
  def logs(ofContainers: Boolean): String = scala.util.Using.resource(Files.walk(folder, 5)) {
    _.iterator.asScala
      .filter(_.getFileName.toString.matches(if (ofContainers) "stderr" else "nodemanager.*\\.log"))
      .map(Files.readString)
      .mkString
  }

  def submit(command: Seq[String], more: Map[String, String], log: Path): ChildProcess =
    hosts.start(0, command.asJava, (environment ++ more).asJava, log)

  override def close(): Unit = {
    daemons.values.foreach(_.close())
    hosts.close()
  }

  private def start(host: Int, name: String, options: String*): Unit = {
    val classPath = Seq(s"$conf", s"${Build.home}/.deps/yarn/*", s"$spark/jars/*", s"${Build.jobs}")
    val java =
      Seq(s"${sys.props("java.home")}/bin/java", "-Xmx400m") ++ Jvm.Quick.split(" ") ++ Seq(
        "--add-opens=java.base/java.lang=ALL-UNNAMED",
        "-Dlog4j2.configurationFile=classpath:org/apache/spark/log4j2-defaults.properties",
        "-cp",
        classPath.mkString(":")
      )
    val command = java ++ options :+ s"org.apache.hadoop.yarn.server.$name"
    val log = folder.resolve(s"${name.takeWhile(_ != '.')}-$starts.log")
    daemons(host) = hosts.start(host, command.asJava, environment.asJava, log)
    starts += 1
    eventually(timeout(2.minutes), interval(300.millis)) {
      assert(!daemons(host).isAlive || Files.readString(log).matches(Ready), s"See $log")
    }
    assert(daemons(host).isAlive, s"See $log")
  }
}
