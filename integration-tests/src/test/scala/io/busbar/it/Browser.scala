package io.busbar.it

import java.nio.file.{Files, Path}
import java.time.Duration

import scala.jdk.CollectionConverters._
import scala.util.Using

import org.scalatest.Assertions.assert

import io.busbar.tools.launch.ChildProcess

/** Headless Chromium. */
object Browser {
  val Installed: Need = Needs.command("chromium")

  /** Returns a page's document once its scripts have run, and saves a screenshot. */
  def open(url: String, picture: Path): String = {
    val flags = Seq(
      "headless",
      "disable-gpu",
      "disable-quic",
      "no-first-run",
      "disable-background-networking",
      "disable-component-update",
      "disable-sync",
      "no-proxy-server",
      "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      s"user-data-dir=${Files.createTempDirectory(picture.getParent, "chromium")}",
      "window-size=1300,2300",
      s"screenshot=$picture",
      "dump-dom"
    ) ++ Option.when(sys.props("user.name") == "root")("no-sandbox")
    val command = "chromium" +: flags.map("--" + _) :+ url
    Using.resource(
      new ChildProcess(command.asJava, "127.0.0.1", java.util.Map.of(), Path.of(s"$picture.log"))
    ) { child =>
      val document = Output.of(child).mkString("\n")
      assert(child.finish(Duration.ofMinutes(1)) == 0, s"See ${child.log}")
      document
    }
  }
}
