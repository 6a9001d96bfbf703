package io.busbar.it

import org.apache.spark.ShuffleSuite
import org.scalactic.source.Position
import org.scalatest.Tag

/** Spark's own tests of a shuffle, with Busbar on. */
class SparksOwnSuite extends ShuffleSuite {
  override def beforeAll(): Unit = {
    super.beforeAll()
    val installation = Build.installation(Build.sparkHome(Build.spark))
    val testJar = classOf[ShuffleSuite].getProtectionDomain.getCodeSource.getLocation.getPath
    val scalaTest =
      sys.props("java.class.path").split(":").filter(_.matches(".*/scala(test|ctic)[^/]*"))
    sys.props("spark.test.home") = installation.sparkHome.toString
    conf
      .set("spark.plugins", "io.busbar.BusbarPlugin")
      .set("spark.shuffle.manager", "io.busbar.shuffle.BusbarShuffleManager")
      .set("spark.ui.enabled", "false")
      .set(
        "spark.executor.extraClassPath",
        (Seq(installation.jar.toString, testJar) ++ scalaTest).mkString(":")
      )
      .set("spark.executor.defaultJavaOptions", Jvm.Quick)
    Option(installation.ucx).foreach(ucx => conf.set("spark.busbar.ucx.home", ucx.toString))
  }

  override protected def test(name: String, tags: Tag*)(
      body: => Any
  )(implicit position: Position): Unit =
    if (name.startsWith(SparksOwnSuite.AboutStocksChecksums))
      ignore(s"$name (does not apply)", tags: _*)(body)
    else
      Needs.skippedName(name, Seq(Needs.SlowFlag)) match {
        case Some(skipped) => ignore(skipped, tags: _*)(body)
        case None          =>
          super.test(name, tags: _*) {
            conf.set(
              "spark.storage.decommission.enabled",
              SparksOwnSuite.NeedFiles.exists(name.contains).toString
            )
            body
          }
      }
}

object SparksOwnSuite {

  /**
   * It damages a file that Busbar has cached, and expects a diagnosis from stock's checksum file.
   */
  private val AboutStocksChecksums = "SPARK-36206"

  /** These look for output in Spark's files, which Busbar writes only where it must be durable. */
  private val NeedFiles = Seq("SPARK-3426", "cannot find its local shuffle file")
}
