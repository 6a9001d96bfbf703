package io.busbar.it

import java.nio.file.{Files, Path}

import io.busbar.tools.launch.Installation
import org.apache.commons.io.FileUtils

/** Where the build has put things. */
object Build {
  val home: Path = Path.of(sys.props("busbar.home"))
  val spark: String = sys.props("busbar.test.spark")
  val slow: Boolean = sys.props("busbar.test.slow").toBoolean
  val hasUcx: Boolean = Files.exists(home.resolve(".deps/ucx/lib/libucp.so.0"))
  private val version = sys.props("busbar.version")
  val jobs: Path =
    home.resolve(s"integration-tests/target/busbar-integration-tests-$version-tests.jar")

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
