package io.busbar.it

import java.nio.file.{Files, Path}

import scala.jdk.CollectionConverters._

import io.busbar.it.jobs.Job
import io.busbar.tools.launch.Installation
import io.busbar.tools.launch.ChildProcess
import org.apache.commons.io.FileUtils
import org.apache.commons.io.filefilter.{NameFileFilter, TrueFileFilter}

/**
 * A suite that submits one Spark application, on first use, and sends it the jobs that its tests
 * name. The application's main class is `jobs.Driver`. Its logs are in `target/work/SUITE`. In a
 * whole run, the application may be one of several in the JVM of [[SharedDriver]].
 *
 * {{{
 * class JoinSuite extends SparkSuite {
 *   override def settings = Seq("spark.busbar.memory.limit=16m")
 *
 *   test("a join gives stock's rows") { sameAsStock(RddJobs.JOIN) }
 * }
 * }}}
 */
abstract class SparkSuite extends IntegrationSuite {
  protected val SharedMemory = "ucx/(posix|sysv)"

  /**
   * The paths within a host: large replies are read from mapped memory, and small ones are sent.
   */
  protected val OneHost = s"ucx/mapped|(ucx/mapped)?$SharedMemory"

  protected def release: String = Build.spark
  protected def settings: Seq[String] = Nil
  protected def options: Seq[String] = Seq("--master", "local-cluster[2,1,1024]")
  protected def needsUcx: Boolean = true
  protected def sharesClasses: Boolean = release == Build.spark

  /**
   * From Spark 4 on, each session has a class loader of its own, through which every executor asks
   * the driver for the classes that generated code names. Suites of many small queries go without.
   */
  protected def isolatesSessions: Boolean = true
  protected def driverJvm: String = Jvm.Quick
  protected def executorJvm: String = Jvm.Quick

  /** Whether the application may run in the JVM of [[SharedDriver]]. */
  protected def sharesDriver: Boolean =
    release == Build.spark && launcher.isEmpty && driverJvm == Jvm.Quick &&
      !settings.exists(_.startsWith("spark.driver."))

  /** The words to put before `spark-submit`. */
  protected def launcher: Seq[String] = Nil
  protected lazy val installation: Installation = Build.installation(Build.sparkHome(release))
  protected lazy val folder: Path = Build.workFolder(suiteName)

  override def needs: Seq[Need] = super.needs :+ Needs.Ucx.unless(!needsUcx)

  protected def withBusbar(arguments: Seq[String]): Seq[String] =
    installation.withBusbar(arguments.asJava).asScala.toSeq

  protected def submit(arguments: Seq[String], log: String = "driver.log"): ChildProcess =
    sparkSubmit(arguments, folder.resolve(log))

  private def sparkSubmit(arguments: Seq[String], log: Path) = new ChildProcess(
    (launcher ++ installation.command("spark-submit", arguments.asJava).asScala).asJava,
    "127.0.0.1",
    Map.empty[String, String].asJava,
    log
  )

  protected def shufflePartitions: Option[Int] = Some(4)

  private def logFile = folder.resolve("driver.log")

  private var application: Option[Application] = None

  private def started: Application = application.getOrElse {
    val defaults = Seq(
      "spark.ui.enabled=false",
      s"spark.local.dir=$folder",
      "spark.sql.codegen.cache.maxEntries=2000",
      s"spark.sql.artifact.isolation.enabled=$isolatesSessions",
      s"spark.driver.defaultJavaOptions=$driverJvm",
      s"spark.executor.defaultJavaOptions=$executorJvm"
    ) ++ shufflePartitions.map("spark.sql.shuffle.partitions=" + _) ++ Seq("driver", "executor")
      .collect {
        case role if sharesClasses => s"spark.$role.extraJavaOptions=${ClassArchive.options}"
      }
    val arguments = withBusbar(
      Seq("--class", "io.busbar.it.jobs.Driver", "--jars", installation.toolsJar.toString) ++
        options ++ (defaults ++ settings).flatMap(Seq("--conf", _)) :+ Build.jobs.toString
    )
    application = Some(
      if (SharedDriver.isEnabled && sharesDriver)
        SharedDriver.start(arguments, logFile)(sparkSubmit)
      else new SubmittedApplication(submit(arguments))
    )
    application.get
  }

  /** Returns a job's result, which has an "error" if it threw. */
  protected def attempt(job: Job): Map[String, String] = started.attempt(job)

  protected def run(job: Job): Map[String, String] = {
    val result = attempt(job)
    result.get("error").foreach(error => fail(s"${error.take(1500)}\nSee $logFile"))
    result
  }

  protected def value(job: Job): String = run(job)("value")

  protected def error(job: Job): String =
    attempt(job).getOrElse("error", fail("It ran."))

  /**
   * Checks that Busbar gives stock's answer, and that only these paths carried its remote bytes.
   */
  protected def sameAsStock(job: Job, remotePath: String = OneHost): Map[String, String] = {
    val result = run(job.besideStock)
    result("value") shouldBe result("stock")
    result("stockPaths") shouldBe "[]"
    val paths = result("paths").drop(1).dropRight(1).split(", ").filter(_.nonEmpty).toSeq
    val remote = paths.filter(_ != "same executor")
    if (remotePath.nonEmpty) remote.mkString should fullyMatch regex remotePath
    result
  }

  protected def driverLog: String = started.log

  /** Returns the logs of a local cluster's executors, which work in Spark's home. */
  protected def executorLogs: String = {
    val id = "app-\\d+-\\d+".r.findFirstIn(driverLog).get
    val executors = installation.sparkHome.resolve(s"work/$id").toFile.listFiles
    executors.map(executor => Files.readString(executor.toPath.resolve("stderr"))).mkString
  }

  /** Returns the logs of a standalone cluster's executors, which work in the suite's folder. */
  protected def workersLogs: String = FileUtils
    .listFiles(folder.toFile, new NameFileFilter("stderr"), TrueFileFilter.INSTANCE)
    .asScala
    .map(log => Files.readString(log.toPath))
    .mkString

  override protected def afterAll(): Unit = stopApplication()

  protected def stopApplication(): Unit = application.foreach { running =>
    application = None
    running.stop()
  }
}
