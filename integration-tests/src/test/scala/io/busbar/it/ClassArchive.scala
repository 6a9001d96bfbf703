package io.busbar.it

import io.busbar.it.jobs.{RddJobs, SqlJobs}

/**
 * Most of a short application's time goes into loading Spark's classes. One application records
 * them in an archive for class data sharing, which the later ones map. A JVM with another class
 * path ignores it.
 */
object ClassArchive {
  private val Quiet = "-Xlog:cds*=off"

  /** Options for a driver or an executor. Recording pays off only in a run of many suites. */
  lazy val options: String =
    if (sys.props.contains("busbar.test.archive")) new Recording().record() else Quiet

  private class Recording extends SparkSuite {
    private lazy val file = folder.resolve("classes.jsa")

    override def needsUcx = false
    override def sharesClasses = false
    override def sharesDriver = false
    override def options = Seq("--master", "local-cluster[1,1,1024]")
    override def settings =
      Seq(s"spark.driver.extraJavaOptions=$Quiet -XX:ArchiveClassesAtExit=$file")

    def record(): String = {
      try Seq(RddJobs.KRYO, SqlJobs.JOIN_AND_AGGREGATE).foreach(run)
      finally stopApplication()
      s"$Quiet -XX:SharedArchiveFile=$file"
    }
  }
}
