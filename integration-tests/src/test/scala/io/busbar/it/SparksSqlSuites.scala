package io.busbar.it

import io.busbar.plugin.internal.{ExecutorSide, Settings}
import org.apache.spark.SparkConf
import org.apache.spark.sql.{DataFrameAggregateSuite, JoinSuite, SubquerySuite}
import org.apache.spark.sql.execution.adaptive.AdaptiveQueryExecSuite
import org.apache.spark.sql.execution.metric.SQLMetricsSuite
import org.apache.spark.sql.test.SharedSparkSession
import org.scalactic.source.Position
import org.scalatest.Tag

/** One of Spark's own suites of SQL, with Busbar on. */
trait WithBusbar extends SharedSparkSession {

  /** The cases that cannot apply, by a part of their names. */
  protected def inapplicable: Seq[String] = Nil

  /** The cases that look for stock's operators in a plan. They run without the planner rules. */
  protected def planShapes: Seq[String] = Nil

  override protected def sparkConf: SparkConf = super.sparkConf
    .set("spark.plugins", Settings.PLUGIN_CLASS)
    .set("spark.shuffle.manager", Settings.MANAGER_CLASS)

  override protected def test(name: String, tags: Tag*)(
      body: => Any
  )(implicit position: Position): Unit =
    if (!Build.slow || inapplicable.exists(name.contains)) ignore(name, tags: _*)(body)
    else if (planShapes.exists(name.contains))
      super.test(name, tags: _*)(withSQLConf("spark.busbar.sql.enabled" -> "false")(body))
    else super.test(name, tags: _*)(body)

  override protected def afterAll(): Unit =
    try assert(!ExecutorSide.runtime.transport.traffic.byPath("shuffle").isEmpty)
    finally super.afterAll()
}

class SparksAdaptiveSuite extends AdaptiveQueryExecSuite with WithBusbar {
  override protected def planShapes: Seq[String] = Seq(
    // These count merge joins.
    "Change broadcast join to merge join",
    "Empty stage coalesced to 1-partition RDD",
    "Avoid plan change if cost is greater",
    "SPARK-30524: Do not optimize skew join",
    "SPARK-33551: Do not use AQE shuffle read for repartition",
    "SPARK-33832: Support optimize skew join",
    "SPARK-35264: Support AQE side",
    "AQE optimizer - single join",
    "SPARK-37328: skew join with 3 tables",
    "SPARK-37652: optimize skewed join through union",
    // A limit is kept above a stage whose rows were not aggregated.
    "SPARK-36424: Support eliminate limits",
    // A cached hash join has no order, so its reader sorts.
    "SPARK-42101: Make AQE support InMemoryTableScanExec"
  )
}

class SparksSqlMetricsSuite extends SQLMetricsSuite with WithBusbar {
  override protected def planShapes: Seq[String] = Seq("SortMergeJoin", "track avg probe")
}

class SparksJoinSuite extends JoinSuite with WithBusbar {
  // They run Python from a tree of Spark's sources.
  override protected def inapplicable: Seq[String] = Seq("SPARK-28323", "SPARK-28345")

  override protected def planShapes: Seq[String] =
    Seq("SortMergeJoin (with spill", "SortMergeJoin output ordering")
}

class SparksAggregateSuite extends DataFrameAggregateSuite with WithBusbar {
  override protected def sparkConf: SparkConf =
    super.sparkConf.set("spark.sql.timeType.enabled", "true")
}

class SparksSubquerySuite extends SubquerySuite with WithBusbar {
  // They run Python from a tree of Spark's sources.
  override protected def inapplicable: Seq[String] = Seq("SPARK-28441")
}
