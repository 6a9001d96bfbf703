package io.busbar.it

import java.io.File
import java.nio.file.{Files, Path}

import org.scalatest.Tag

/**
 * A flag of the run, or a thing on the machine, without which a test is skipped. It is a tag so
 * that it can be passed to `test`: see [[IntegrationSuite]].
 */
final class Need(val description: String, val isMet: Boolean) extends Tag(description) {

  /** For a test of a family, in which only some members have this need. */
  def unless(exempt: Boolean): Need = new Need(description, isMet || exempt)
}

object Needs {
  val SlowFlag = new Need("bin/busbar test --slow", Build.slow)
  val Gpu = new Need("a GPU and bin/busbar test --gpu", sys.props.contains("busbar.test.gpu"))
  val YarnFlag = new Need("bin/busbar test --yarn", sys.props.contains("busbar.test.yarn"))
  val Ucx = new Need("UCX, which bin/busbar setup installs", Build.hasUcx)
  val Root = new Need("root", sys.props("user.name") == "root")

  val FashionMnist = new Need(
    "Debian's dataset-fashion-mnist",
    Files.exists(Path.of("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz"))
  )

  /** For a process with a file system of its own. */
  val MountNamespace: Seq[Need] = Seq(Root, command("unshare"))

  /** For `Hosts.separate`, which makes a network namespace for each host. */
  val SeparateHosts: Seq[Need] = MountNamespace :+ command("ip")

  def command(name: String): Need = new Need(
    s"$name on the PATH",
    sys.env("PATH").split(File.pathSeparator).map(Path.of(_, name)).exists(Files.isExecutable)
  )

  /** Returns the name under which a test is skipped, if a need is not met. */
  def skippedName(name: String, needs: Seq[Need]): Option[String] = {
    val missing = needs.filterNot(_.isMet).map(_.description).distinct
    Option.when(missing.nonEmpty)(s"$name (needs ${missing.mkString("; ")})")
  }
}
