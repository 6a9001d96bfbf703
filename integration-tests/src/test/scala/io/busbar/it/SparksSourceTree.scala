package io.busbar.it

import java.nio.file.{FileSystems, Files, Path}
import org.apache.commons.io.file.PathUtils
import org.apache.spark.sql.SQLQueryTestSuite
import scala.util.Using

/**
 * Spark's suites read files and Python packages from a checkout of Spark. This makes the parts that
 * they need, from the jar of the suites and from the installed PySpark.
 */
object SparksSourceTree {
  private lazy val root = Build.workFolder("sparks-source-tree")

  /** The resources of SQL's tests. Without `--slow` there are none, so no SQL file is a case. */
  lazy val resources: Path = {
    val folder = root.resolve("sql/core/src/test/resources")
    Files.createDirectories(folder.resolve("sql-tests/inputs"))
    if (Build.slow) {
      Using.resource(FileSystems.newFileSystem(Build.jarOf(classOf[SQLQueryTestSuite]))) { jar =>
        for (name <- Seq("sql-tests", "test-data"))
          PathUtils.copyDirectory(jar.getPath("/", name), folder.resolve(name))
      }
      linkPySpark()
    }
    folder
  }

  /** Tells Spark's suites where the tree is. */
  def install(): Path = {
    sys.props("spark.test.home") = root.toString
    resources
  }

  /** Spark runs these two with the system's `python3`, which the other packages may not fit. */
  private def linkPySpark(): Unit = {
    val python = Files.createDirectories(root.resolve("python"))
    val libraries = Build.home.resolve(".deps/pyspark/lib").toFile.listFiles().map(_.toPath)
    for (name <- Seq("pyspark", "py4j")) {
      val installed = libraries.map(_.resolve(s"site-packages/$name")).find(Files.exists(_)).get
      Files.createSymbolicLink(python.resolve(name), installed)
    }
  }
}
