package io.busbar.it

import java.nio.charset.StandardCharsets.UTF_8
import java.nio.file.{Files, Path}
import java.time.Duration

import scala.util.Using

import io.busbar.it.jobs.Job
import io.busbar.tools.launch.ChildProcess
import org.scalatest.Assertions.assert

/** A running Spark application whose main class is `jobs.Driver`. */
trait Application {
  protected def driver: ChildProcess

  /** What the driver has logged for this application so far. */
  def log: String

  /** Stops the application, and fails if it does not stop cleanly. */
  def stop(): Unit

  /** Returns a job's result, which has an "error" if it threw. */
  def attempt(job: Job): Map[String, String] = ask(job.encode)

  /** Sends the driver a line, and returns the pairs of its answer. */
  protected def ask(request: String): Map[String, String] = {
    driver.writeLine(request)
    Iterator
      .continually(
        driver.readLine(Duration.ofMinutes(10)).orElseThrow(() => driver.failure("ended early"))
      )
      .collectFirst { case line if line.startsWith("result\t") => line.split("\t").tail }
      .get
      .map(_.split("=", 2))
      .map(pair => pair(0) -> pair(1))
      .toMap
  }
}

/** An application that has its driver's JVM to itself. */
final class SubmittedApplication(protected val driver: ChildProcess) extends Application {
  def log: String = Files.readString(driver.log)

  def stop(): Unit = Using.resource(driver) { _ =>
    assert(driver.finish(Duration.ofMinutes(2)) == 0, s"See ${driver.log}")
  }
}

/**
 * An application in the JVM of [[SharedDriver]]. If the driver does not answer, or cannot start or
 * stop the application, that JVM is discarded, so the next suite gets a new one.
 *
 * @param logFile
 *   gets this application's part of the JVM's log when it stops
 */
final class SharedApplication(protected val driver: ChildProcess, logFile: Path)
    extends Application {
  private val logStart = Files.size(driver.log)

  def log: String = Using.resource(Files.newInputStream(driver.log)) { in =>
    in.skipNBytes(logStart)
    new String(in.readAllBytes, UTF_8)
  }

  def start(settings: Seq[String]): Unit = control(("start" +: settings).mkString("\t"))

  def stop(): Unit = control("stop")

  override def attempt(job: Job): Map[String, String] = discardingOnFailure(super.attempt(job))

  private def control(request: String): Unit =
    try discardingOnFailure(ask(request))
    finally Files.writeString(logFile, log)

  private def discardingOnFailure[T](body: => T): T =
    try body
    catch {
      case failure: Throwable =>
        SharedDriver.discard()
        throw failure
    }
}
