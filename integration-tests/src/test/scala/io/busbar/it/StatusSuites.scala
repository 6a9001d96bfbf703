package io.busbar.it

import java.net.URI
import java.nio.file.Files

import scala.io.Source
import scala.jdk.CollectionConverters._
import scala.util.Using

import com.fasterxml.jackson.databind.ObjectMapper
import io.busbar.it.jobs.StatusJobs
import org.scalatest.concurrent.Eventually
import org.scalatest.time.SpanSugar._

import io.busbar.bench.cluster.StandaloneCluster
import io.busbar.tools.launch.ChildProcess

/** The tab, the metrics and the timeline. */
abstract class StatusOnARelease(override val release: String) extends SparkSuite with Eventually {
  private val Escaped = "&lt;img src=x onerror=document.title=1&gt;&lt;b&gt;bold&lt;/b&gt;"
  private lazy val events = Files.createDirectory(folder.resolve("events"))

  override def settings = Seq(
    "spark.ui.enabled=true",
    "spark.ui.port=0",
    "spark.eventLog.enabled=true",
    s"spark.eventLog.dir=$events",
    "spark.eventLog.compress=false",
    "spark.eventLog.rolling.enabled=false",
    "spark.metrics.conf.*.sink.jmx.class=org.apache.spark.metrics.sink.JmxSink",
    "spark.metrics.conf.*.sink.prometheusServlet.class=org.apache.spark.metrics.sink.PrometheusServlet",
    "spark.metrics.conf.*.sink.prometheusServlet.path=/metrics/prometheus",
    "spark.busbar.memory.limit=8m",
    "spark.busbar.shuffle.compress=never",
    "spark.sql.autoBroadcastJoinThreshold=-1",
    "spark.busbar.sql.filters.waitThreshold=0",
    s"spark.busbar.collectives.timeline=$folder/timeline"
  )

  /** Runs jobs of every kind, on first use, and gives the address of the UI. */
  private lazy val ui = value(StatusJobs.DO_EVERYTHING)

  private lazy val simulatedCluster = {
    ui
    run(StatusJobs.SIMULATE_A_CLUSTER)
  }

  private def fetch(url: String) = {
    val connection = URI.create(url).toURL.openConnection()
    connection.setConnectTimeout(60000)
    connection.setReadTimeout(60000)
    Using.resource(Source.fromInputStream(connection.getInputStream, "UTF-8"))(_.mkString)
  }

  private def showsEverything(page: String): Unit = {
    val rows = page.replaceAll("</td><td>", " | ")
    rows should (include("Executors") and include("Bytes by path"))
    rows should include regex s"shuffle \\| ucx/mapped \\| [\\d.]+ MiB"
    rows should include regex "Saved:</strong> 18,000 rows were dropped before a join"
    rows should include regex "count at StatusJobs.java:\\d+ \\| .*A join's keys filtered the rows by"
    rows should include("allReduce | 6 | 6.0 KiB")
    rows should include(s"| 1 | A reason with $Escaped")
    rows should include regex s"\\Q$Escaped\\E \\| 1 \\| executor \\d"
    rows should include regex "MiB \\| 8.0 MiB \\| [\\d.]+ \\w+ \\| [1-9][\\d.]+ MiB"
    rows should include regex "allGatherObjects \\| 2 \\| [1-9][\\d.]+ B"
    rows should include regex "</a> \\| mapPartitions at StatusJobs.java:\\d+ \\| [01] \\| executor"
    rows should include regex
      """href="../stages/stage/\?id=\d+&amp;attempt=0">\d+</a> \| .* \| [\d.]+ MiB \| .* \| [\d.]+ MiB \| same executor .*, ucx/mapped .* \|  \| \d"""
    rows should include regex "count at StatusJobs.java:\\d+ \\|.*\\| 18,000 \\|"
    for (
      plot <- Seq(
        "Throughput",
        "The shuffle's memory",
        "Shuffle bytes between",
        "How long each rank"
      )
    )
      page should include(s"aria-label=\"$plot")
    page should not include "<b>bold"
  }

  test(
    "the tab shows paths, fallbacks, collectives, the late rank and memory, all as text",
    Browser.Installed
  ) {
    showsEverything(Browser.open(s"$ui/busbar/", folder.resolve("tab.png")))
  }

  test("Prometheus and JMX get the same metrics") {
    val metrics = fetch(s"$ui/metrics/prometheus/")
    metrics should include regex "BusbarPlugin_total_collectives_allReduce_calls_Value\\S* 6\n"
    metrics should include regex "BusbarPlugin_total_bytes_shuffle_ucx_mapped_Value\\S* [1-9]"
    metrics should include regex "BusbarPlugin_awaited_rank_Value\\S* 1\n"
    value(StatusJobs.EXECUTORS_GAUGE.on("collectives.allReduce.bytes")) shouldBe "[3072, 3072]"
  }

  test("the timeline has each rank's calls") {
    ui
    val trace = new ObjectMapper().readTree(folder.resolve("timeline").toFile.listFiles.head)
    val calls = trace.asScala.toSeq.filter(_.get("ph").asText == "X")
    calls
      .filter(_.get("name").asText == "allReduce")
      .map(call => (call.get("name").asText, call.get("tid").asInt, call.at("/args/call").asInt))
      .sorted shouldBe
      (for (rank <- 0 to 1; number <- 1 to 3) yield ("allReduce", rank, number))
  }

  private def showsACluster(page: String): Unit = page should (
    include(", and 497 more</td>") and include("rank 321, executor 321") and
      include("<title>0-15 to 288-303") and include("485 more</summary>")
  )

  test("the tab stays short with 500 executors", Browser.Installed, Needs.SlowFlag) {
    simulatedCluster
    showsACluster(Browser.open(s"$ui/busbar/", folder.resolve("tab-500.png")))
  }

  test("the history server shows the tab, with a host's name as text", Browser.Installed) {
    simulatedCluster
    val driver = folder.resolve("driver.log")
    stopApplication()
    Files.readString(driver) should (
      include regex "Busbar \\d[\\d.]+: shuffle on, SQL rules on, collectives on. Transport: UCX from" and
        include regex "Busbar carried .* of shuffle by ucx/mapped.* Fallbacks: .*A reason with"
    )
    val log = events.toFile.listFiles.filter(!_.getName.startsWith(".")).head.toPath
    val edited = Files.createDirectory(folder.resolve("edited")).resolve(log.getFileName)
    Files.writeString(
      edited,
      Files.readString(log).replace("\"host\":\"127.0.0.1\"", "\"host\":\"<b>bold</b>\"")
    )
    val port = StandaloneCluster.freePort()
    val environment = Map(
      "SPARK_DAEMON_CLASSPATH" -> installation.jar.toString,
      "SPARK_HISTORY_OPTS" -> (s"-Dspark.history.fs.logDirectory=${edited.getParent} -Dspark.history.ui.port=$port" +
        s" -Dspark.history.store.path=$folder/store ${Jvm.Quick}")
    )
    val command = installation.command(
      "spark-class",
      Seq("org.apache.spark.deploy.history.HistoryServer").asJava
    )
    Using.resource(
      new ChildProcess(command, "127.0.0.1", environment.asJava, folder.resolve("history.log"))
    ) { server =>
      val root = s"http://127.0.0.1:$port"
      val id = log.getFileName.toString
      // Spark 4.1 can lose an application for good if its page is asked for while it is being listed.
      withClue(s"See ${server.log}.") {
        eventually(timeout(2.minutes), interval(200.millis))(
          fetch(s"$root/api/v1/applications") should include(id)
        )
      }
      val page = Browser.open(s"$root/history/$id/busbar/", folder.resolve("history.png"))
      showsEverything(page)
      showsACluster(page)
      page should include("<td>&lt;b&gt;bold&lt;/b&gt;</td>")
    }
  }
}

class StatusSuite extends StatusOnARelease(Build.spark)
class Status35Suite extends StatusOnARelease("3.5.10") with Slow
class Status43Suite extends StatusOnARelease("4.3.0") with Slow
