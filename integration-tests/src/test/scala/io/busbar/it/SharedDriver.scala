package io.busbar.it

import java.nio.file.Path

import io.busbar.tools.launch.ChildProcess
import org.apache.commons.io.FileUtils

/**
 * One driver JVM in which suites run their applications one after another, as a notebook's kernel
 * would. Most of a short application's time on the driver goes into loading and compiling Spark's
 * code, and this pays for that once. Each application still has a new `SparkContext` with its own
 * settings, a new cluster, new executors and an empty working folder.
 *
 * The JVM ends with the test run.
 */
object SharedDriver {

  /** Under `--slow`, or for one suite alone, each application has its own `spark-submit`. */
  val isEnabled: Boolean = sys.props.contains("busbar.test.sharedDriver")

  private var running = Option.empty[ChildProcess]

  /**
   * Starts an application, and on first use the JVM. That has its own heap and options, whatever
   * the arguments say.
   *
   * @param arguments
   *   those of `spark-submit`, with no options but `--class`, `--master` and `--conf`
   * @param submit
   *   runs `spark-submit` with arguments and a log file
   */
  def start(arguments: Seq[String], logFile: Path)(
      submit: (Seq[String], Path) => ChildProcess
  ): Application = {
    val settings = arguments.init.grouped(2).toSeq.flatMap {
      case Seq("--class", _)      => None
      case Seq("--master", url)   => Some(s"spark.master=$url")
      case Seq("--conf", setting) =>
        Some(if (setting.startsWith("spark.jars=")) s"$setting,${arguments.last}" else setting)
      case option =>
        throw new IllegalArgumentException(s"A suite with $option must set sharesDriver to false.")
    }
    val driver = running.getOrElse(
      submit(launchArguments, Build.workFolder("SharedDriver").resolve("all.log"))
    )
    running = Some(driver)
    for (file <- driver.log.getParent.toFile.listFiles if file != driver.log.toFile)
      FileUtils.forceDelete(file)
    val application = new SharedApplication(driver, logFile)
    application.start(settings)
    application
  }

  private def launchArguments = {
    val installation = Build.installation(Build.sparkHome(Build.spark))
    Seq("--class", "io.busbar.it.jobs.Driver", "--driver-memory", "2g") ++
      Seq("--driver-java-options", s"${Jvm.Quick} -Xms2g ${ClassArchive.options}") ++
      Seq("--jars", s"${installation.toolsJar},${installation.jar}", s"${Build.jobs}", "shared")
  }

  def discard(): Unit = {
    running.foreach(_.close())
    running = None
  }
}
