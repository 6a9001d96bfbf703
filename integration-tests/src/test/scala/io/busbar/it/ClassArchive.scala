package io.busbar.it

import io.busbar.it.jobs.{RddJobs, SqlJobs}

/**
 * Most of a short application's time goes into loading Spark's classes. One application leaves them
 * in an archive, which the later ones map. A JVM with another class path ignores it.
 */
object ClassArchive {
  private val Quiet = "-Xlog:cds*=off"

  /** Options for a driver or an executor. Only Maven runs enough suites to repay the archive. */
  lazy val options: String =
    if (sys.props.contains("busbar.test.archive")) new Rehearsal().record() else Quiet

  private class Rehearsal extends SparkSuite {
    private lazy val file = folder.resolve("classes.jsa")

    override def needsUcx = false
    override def sharesClasses = false
    override def settings =
      Seq(s"spark.driver.extraJavaOptions=$Quiet -XX:ArchiveClassesAtExit=$file")

    def record(): String = {
      try Seq(RddJobs.KRYO, SqlJobs.JOIN_AND_AGGREGATE).foreach(run)
      finally stopApplication()
      s"$Quiet -XX:SharedArchiveFile=$file"
    }
  }
}
