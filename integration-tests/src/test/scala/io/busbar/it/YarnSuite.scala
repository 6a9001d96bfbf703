package io.busbar.it

import java.nio.file.{Files, Path}
import java.time.Duration

import scala.sys.process._
import scala.util.Using

import io.busbar.tools.launch.ChildProcess
import org.scalatest.concurrent.Eventually
import org.scalatest.time.SpanSugar._

/** The manual's steps, on Hadoop's own daemons. It runs under `bin/busbar test --yarn`. */
class YarnSuite extends IntegrationSuite with Eventually {
  override def needs = Needs.YarnFlag +: Needs.SeparateHosts

  private val Master = 1
  private val Workers = Seq(2, 3)

  /** Room for one executor with the sample's overhead. */
  private val WorkerMib = 4096

  private val python = Build.home.resolve(".deps/pyspark/bin/python").toString
  private lazy val spark =
    Path.of(Seq(python, "-c", "import pyspark; print(pyspark.__path__[0])").!!.trim)
  private lazy val folder = Build.workFolder(suiteName)
  private var made = Option.empty[YarnCluster]

  private def yarn: YarnCluster = made.get

  private def start(): Unit = if (made.isEmpty) {
    made = Some(new YarnCluster(spark, folder))
    yarn.startNode(Master, 1536)
  }

  /** The release archive, unpacked, with UCX packed beside its jar. */
  private lazy val home: Path = {
    val archive = Seq(s"${Build.home}/bin/busbar", "release").!!.trim
    val unpacked = Files.createDirectory(folder.resolve("busbar"))
    Seq("tar", "-xzf", archive, "--strip-components=1", "-C", s"$unpacked").!!
    Seq(s"${Build.home}/bin/busbar", "pack-ucx", s"$unpacked/ucx.tar.gz").!!
    unpacked
  }

  private lazy val samples = Files.writeString(
    folder.resolve("defaults.conf"),
    Seq("spark-defaults", "yarn")
      .map(name => Files.readString(home.resolve(s"conf/$name.conf")))
      .mkString
      .replace("/opt/busbar", s"$home")
  )

  private def submit(
      name: String,
      command: Seq[String],
      settings: Seq[String],
      job: Any*
  ): ChildProcess = {
    val common = Seq(
      "spark.master=yarn",
      "spark.ui.enabled=false",
      s"spark.yarn.jars=local:$spark/jars/*",
      s"spark.yarn.stagingDir=file:$folder/staging",
      s"spark.pyspark.python=$python",
      "spark.executor.instances=2",
      "spark.executor.maxNumFailures=20",
      "spark.shuffle.io.retryWait=1s",
      "spark.shuffle.io.connectionCreationTimeout=5s"
    ) ++ Seq("driver", "executor", "yarn.am").map(role =>
      s"spark.$role.defaultJavaOptions=${Jvm.Quick}"
    )
    yarn.submit(
      command ++ (common ++ settings).flatMap(Seq("--conf", _)) ++ job.map(_.toString),
      Map.empty,
      folder.resolve(s"$name.log")
    )
  }

  private def submitPython(mode: String, signals: Path, settings: String*): ChildProcess = submit(
    mode,
    Seq(s"$spark/bin/spark-submit", "--properties-file", s"$samples", "--deploy-mode", mode) ++
      Seq("--py-files", s"$home/${Build.installation(spark).jar.getFileName}"),
    settings ++ Seq(
      "spark.authenticate=true",
      "spark.shuffle.service.enabled=true",
      "spark.dynamicAllocation.enabled=true",
      "spark.dynamicAllocation.maxExecutors=2"
    ),
    Build.home.resolve("python/tests/on_yarn.py"),
    signals,
    if (mode == "client") "strike" else "spare"
  )

  private def await(application: ChildProcess)(condition: => Boolean): Unit = {
    eventually(timeout(4.minutes), interval(300.millis))(
      assert(condition || !application.isAlive, s"See ${application.log}")
    )
    if (!condition)
      fail(s"It ended early: ${Output.of(application).mkString("\n")}\nSee ${application.log}")
  }

  private def succeeds(application: ChildProcess): Unit =
    withClue(s"${Output.of(application).mkString("\n")}\nSee ${application.log}")(
      application.finish(Duration.ofMinutes(1)) shouldBe 0
    )

  test("in client mode, SQL, a fit and a Python collective each survive a NodeManager's death") {
    start()
    val signals = Files.createDirectory(folder.resolve("client"))
    Using.resource(submitPython("client", signals)) { application =>
      // The workers come after the application's master, so that it is on none of them.
      await(application)(yarn.running("ExecutorLauncher").nonEmpty)
      Workers.foreach(yarn.startNode(_, WorkerMib))
      for (work <- Seq("sql", "fit", "collective")) {
        await(application)(Files.exists(signals.resolve(s"strike-$work")))
        val victim = yarn.running("YarnCoarseGrainedExecutorBackend").max
        yarn.killNode(victim)
        Files.createFile(signals.resolve(s"struck-$work"))
        yarn.startNode(victim, WorkerMib)
      }
      succeeds(application)
      Files.readString(signals.resolve("done")) shouldBe "sql fit collective"
      Files.readString(application.log) should (include("resumes after step") and include(
        "trained on"
      ) and
        include regex "Busbar carried .*collectives by netty.*shuffle by netty" and not include "ucx/tcp")
    }
  }

  test("in cluster mode, they run on UCX within Spark's default overhead") {
    start()
    val signals = Files.createDirectory(folder.resolve("cluster"))
    val settings = Seq(
      "spark.executor.memoryOverhead=384m",
      "spark.busbar.ucx.trustedNetwork=true",
      "spark.executor.memory=2g"
    )
    Using.resource(submitPython("cluster", signals, settings: _*))(succeeds)
    Files.readString(signals.resolve("done")) shouldBe "sql fit collective"
    yarn.logs(ofContainers =
      true
    ) should include regex "Busbar carried .*collectives by ucx/tcp.*shuffle by ucx/tcp"
    yarn.logs(ofContainers = false) should (include("Physical memory check enabled: true") and
      not include "beyond the 'PHYSICAL' memory limit")
  }

  test("bin/busbar submit ships the jar, and UCX by --archives") {
    start()
    val answer = folder.resolve("answer")
    val command = Seq(s"$home/bin/busbar", "submit", "--deploy-mode", "cluster") ++
      Seq("--archives", s"$home/ucx.tar.gz#ucx", "--jars", s"$home/lib/busbar-tools.jar")
    val settings = Seq("spark.busbar.ucx.home=ucx", "spark.executor.memory=2g")
    Using.resource(
      submit(
        "plain",
        command,
        settings,
        "--class",
        classOf[jobs.UsersJob].getName,
        Build.jobs,
        answer
      )
    )(succeeds)
    Files.readString(answer) shouldBe "1000 [netty, same executor] no JNA\n"
  }

  override def afterAll(): Unit = made.foreach(_.close())
}
