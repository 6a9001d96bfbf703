package io.busbar.it

import java.nio.file.{Files, Path}
import java.time.Duration

import scala.jdk.CollectionConverters._

import io.busbar.it.jobs.Job
import io.busbar.tools.Installation
import io.busbar.tools.ChildProcess
import org.apache.commons.io.FileUtils
import org.apache.commons.io.filefilter.{NameFileFilter, TrueFileFilter}
import org.scalatest.BeforeAndAfterAll
import org.scalatest.funsuite.AnyFunSuite
import org.scalatest.matchers.should.Matchers

/** Where the build has put things. */
object Build {
  val home: Path = Path.of(sys.props("busbar.home"))
  val spark: String = sys.props("busbar.test.spark")
  val slow: Boolean = sys.props("busbar.test.slow").toBoolean
  val gpu: Boolean = sys.props.contains("busbar.test.gpu")
  val hasUcx: Boolean = Files.exists(home.resolve(".deps/ucx/lib/libucp.so.0"))
  private val version = sys.props("busbar.version")
  val jobs: Path =
    home.resolve(s"integration-tests/target/busbar-integration-tests-$version-tests.jar")

  /**
   * Short runs on few cores spend more in the optimizing compiler than it gives back. Without it, a
   * JVM keeps only 48 MiB of compiled code, and would compile Spark again and again.
   */
  val QuickJvm = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"

  val wheel: Path = home.resolve(s"python/dist/busbar-$version-py3-none-any.whl")

  def installation(sparkHome: Path): Installation = new Installation(
    home,
    sparkHome,
    home.resolve(s"dist/target/busbar-$version.jar"),
    home.resolve("benchmarks/target/busbar-benchmarks.jar"),
    if (hasUcx) home.resolve(".deps/ucx") else null
  )

  def jarOf(loaded: Class[_]): Path =
    Path.of(loaded.getProtectionDomain.getCodeSource.getLocation.toURI)

  def sparkHome(release: String): Path = home.resolve(s".deps/spark-$release")

  /** Returns an empty folder for an application's files and logs. */
  def workFolder(name: String): Path = {
    val folder = home.resolve(s"integration-tests/target/work/$name")
    FileUtils.deleteDirectory(folder.toFile)
    Files.createDirectories(folder)
  }
}

/** Submits one application, on first use, and has it run the jobs that the tests name. */
abstract class SparkSuite extends AnyFunSuite with Matchers with BeforeAndAfterAll {
  private val JobTimeout = Duration.ofMinutes(5)
  protected val SharedMemory = "ucx/(posix|sysv)"

  /** Large replies are read in place, and small ones are sent. */
  protected val OneHost = s"ucx/mapped|(ucx/mapped)?$SharedMemory"

  protected def release: String = Build.spark
  protected def settings: Seq[String] = Nil
  protected def options: Seq[String] = Seq("--master", "local-cluster[2,1,1024]")
  protected def needsUcx: Boolean = true
  protected def sharesClasses: Boolean = release == Build.spark
  protected def launcher: Seq[String] = Nil
  protected lazy val installation: Installation = Build.installation(Build.sparkHome(release))
  protected lazy val folder: Path = Build.workFolder(suiteName)

  protected def withBusbar(arguments: Seq[String]): Seq[String] =
    installation.withBusbar(arguments.asJava).asScala.toSeq

  protected def submit(arguments: Seq[String], log: String = "driver.log"): ChildProcess = new ChildProcess(
    (launcher ++ installation.command("spark-submit", arguments.asJava).asScala).asJava,
    "127.0.0.1",
    Map.empty[String, String].asJava,
    folder.resolve(log)
  )

  private var application: Option[ChildProcess] = None

  private def started: ChildProcess = application.getOrElse {
    assume(Build.hasUcx || !needsUcx, "needs UCX: run bin/busbar setup")
    val defaults = Seq(
      "spark.ui.enabled=false",
      s"spark.local.dir=$folder",
      "spark.sql.shuffle.partitions=4",
      s"spark.driver.defaultJavaOptions=${Build.QuickJvm}",
      s"spark.executor.defaultJavaOptions=${Build.QuickJvm}"
    ) ++ Seq("driver", "executor").collect {
      case role if sharesClasses => s"spark.$role.extraJavaOptions=${ClassArchive.options}"
    }
    val arguments =
      Seq("--class", "io.busbar.it.jobs.Driver", "--jars", installation.toolsJar.toString) ++
        options ++ (defaults ++ settings).flatMap(Seq("--conf", _)) :+ Build.jobs.toString
    application = Some(submit(withBusbar(arguments)))
    application.get
  }

  /** Returns a job's result, which has an "error" if it threw. */
  protected def attempt(job: Job): Map[String, String] = {
    val child = started
    child.writeLine(job.encode)
    Iterator
      .continually(child.readLine(JobTimeout).orElseThrow(() => child.failure("ended early")))
      .collectFirst { case line if line.startsWith("result\t") => line.split("\t").tail }
      .get
      .map(_.split("=", 2))
      .map(pair => pair(0) -> pair(1))
      .toMap
  }

  protected def run(job: Job): Map[String, String] = {
    val result = attempt(job)
    result.get("error").foreach(error => fail(s"${error.take(1500)}\nSee ${started.log}"))
    result
  }

  protected def value(job: Job): String = run(job)("value")

  protected def error(job: Job): String =
    attempt(job).getOrElse("error", fail("It ran."))

  /** Checks that Busbar gives stock's answer, and that just this path carried its remote bytes. */
  protected def sameAsStock(job: Job, remotePath: String = OneHost): Map[String, String] = {
    val result = run(job.besideStock)
    result("value") shouldBe result("stock")
    result("stockPaths") shouldBe "[]"
    val paths = result("paths").drop(1).dropRight(1).split(", ").filter(_.nonEmpty).toSeq
    val remote = paths.filter(_ != "same executor")
    if (remotePath.nonEmpty) remote.mkString should fullyMatch regex remotePath
    result
  }

  protected def assumeRoot(): Unit =
    assume(sys.props("user.name") == "root", "namespaces need root")

  protected def driverLog: String = Files.readString(started.log)

  /** A local cluster's workers keep them in Spark's home. */
  protected def executorLogs: String = {
    val id = "app-\\d+-\\d+".r.findFirstIn(driverLog).get
    val executors = installation.sparkHome.resolve(s"work/$id").toFile.listFiles
    executors.map(executor => Files.readString(executor.toPath.resolve("stderr"))).mkString
  }

  /** A standalone cluster's workers keep their executors' logs in the suite's folder. */
  protected def workersLogs: String = FileUtils
    .listFiles(folder.toFile, new NameFileFilter("stderr"), TrueFileFilter.INSTANCE)
    .asScala
    .map(log => Files.readString(log.toPath))
    .mkString

  override protected def afterAll(): Unit = stopApplication()

  protected def stopApplication(): Unit = application.foreach { child =>
    application = None
    try child.finish(Duration.ofMinutes(2)) shouldBe 0
    finally child.close()
  }
}
