package io.busbar.it

import java.nio.file.Files

import scala.collection.mutable

import io.busbar.it.jobs.GeneratedProgramJobs
import io.busbar.it.jobs.programs.TaskFaultsPlugin

/**
 * Runs generated DataFrame programs with the planner rules and without. A seed's program depends on
 * the release, since each has other methods.
 */
abstract class ProgramSuite(override val release: String, defaultCount: Int)
    extends WithoutFallbacks {
  private val First = Integer.getInteger("busbar.test.firstSeed", 0).toInt
  private val Count = Integer.getInteger("busbar.test.programs", defaultCount).toInt
  private val Batch = 200
  private val RuleMetrics =
    Seq(
      "rows dropped",
      "rows not sorted",
      "rows not hashed",
      "rows dealt unsorted",
      "split over",
      "executors built",
      "spared the shuffle"
    )

  /** Delta and Iceberg are slow to start, and each jar of theirs serves one release. */
  private val hasTableFormats = Build.slow && release == Build.spark

  private val totals = mutable.Map.empty[String, Long].withDefaultValue(0L)

  override def needsUcx = false

  // The JVM's options below only save time, and a JVM that has compiled the planner saves more.
  override def sharesDriver = release == Build.spark
  override protected def isolatesSessions = false

  // A late task must not keep the others waiting, and a failed one must get another attempt.
  override def options = {
    val sources = Build.home.resolve(".deps/data-sources").toFile.listFiles.filter { file =>
      file.getName.endsWith(".jar") && (hasTableFormats || file.getName.startsWith("derby"))
    }
    Seq("--master", "local[8,4]", "--jars", s"${installation.toolsJar},${sources.mkString(",")}")
  }

  // Small programs are all overhead: garbage, broadcasts of tasks, and plans as text.
  override def settings = Seq(
    s"spark.plugins=${classOf[TaskFaultsPlugin].getName}",
    "spark.log.level=WARN",
    "spark.driver.memory=2g",
    "spark.default.parallelism=2",
    "spark.buffer.pageSize=256k",
    "spark.broadcast.blockSize=64k",
    "spark.broadcast.compress=false",
    "spark.cleaner.referenceTracking.cleanCheckpoints=true",
    "spark.sql.dataFrameQueryContext.enabled=false",
    "spark.sql.shuffleExchange.maxThreadThreshold=32",
    "spark.sql.resultQueryStage.maxThreadThreshold=32",
    "spark.sql.ui.explainMode=simple",
    "spark.sql.ui.retainedExecutions=10"
  ) ++ (if (hasTableFormats) tableFormats else Nil)

  override def driverJvm = s"${Jvm.Assertions} -Xms2g -XX:+UseParallelGC -XX:MetaspaceSize=256m " +
    (if (Count < 5000) "-XX:TieredStopAtLevel=1 " else "") + "-XX:ReservedCodeCacheSize=512m"

  private def tableFormats = Seq(
    "spark.sql.extensions=io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog=org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions=1",
    "spark.sql.catalog.iceberg=org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.iceberg.type=hadoop",
    s"spark.sql.catalog.iceberg.warehouse=${folder.resolve("iceberg")}"
  )

  for (first <- First until First + Count by Batch) {
    test(s"generated programs give stock's answers, from seed $first") {
      val reports = folder.resolve(s"faults-$first.txt")
      val end = (first + Batch).min(First + Count)
      val result = run(GeneratedProgramJobs.COMPARE.on(s"$first $end $reports"))
      for (found <- "(\\w+)=(\\d+)".r.findAllMatchIn(result("value")))
        totals(found.group(1)) += found.group(2).toLong
      for (metric <- RuleMetrics) totals(metric) += result(metric).toLong
      info(result("value"))
      val faults = Files.readString(reports)
      if (faults.nonEmpty)
        fail(
          s"${faults.take(20000)}\nAll are in $reports. To run one again, pass " +
            s"-Dbusbar.test.firstSeed=SEED -Dbusbar.test.programs=1 -Dbusbar.test.slow=${Build.slow}."
        )
    }
  }

  test(
    "most programs had rows to compare, every rule fired, and tasks ran again",
    new Need(s"at least $Batch programs", Count >= Batch)
  ) {
    info(RuleMetrics.map(metric => s"$metric: ${totals(metric)}").mkString(", "))
    withClue(totals) {
      totals("SAME_ROWS") should be > Count * 8L / 10
      all((RuleMetrics ++ Seq("FAILED_TASKS", "LOST_OUTPUTS")).map(totals)) should be > 0L
    }
  }

  test("each method of Dataset is generated, or left out for a reason") {
    value(GeneratedProgramJobs.MISSING_METHODS) shouldBe "[]"
  }
}

class GeneratedProgramSuite extends ProgramSuite(Build.spark, if (Build.slow) 50000 else 200)
class Spark35ProgramSuite extends ProgramSuite("3.5.10", 1000) with Slow
class Spark40ProgramSuite extends ProgramSuite("4.0.5", 1000) with Slow
class Spark42ProgramSuite extends ProgramSuite("4.2.1", 1000) with Slow
class Spark43ProgramSuite extends ProgramSuite("4.3.0", 1000) with Slow
