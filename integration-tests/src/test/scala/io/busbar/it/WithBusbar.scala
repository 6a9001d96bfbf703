package io.busbar.it

import scala.jdk.CollectionConverters._

import io.busbar.plugin.internal.{BusbarDriverPlugin, BusbarExecutorPlugin, Settings}
import org.apache.spark.SparkConf
import org.apache.spark.scheduler.{SparkListener, SparkListenerEvent, SparkListenerStageCompleted}
import org.apache.spark.sql.execution.SparkPlanInfo
import org.apache.spark.sql.execution.ui.{
  SparkListenerSQLAdaptiveExecutionUpdate,
  SparkListenerSQLExecutionStart
}
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.test.SharedSparkSession
import org.scalactic.source.Position
import org.scalatest.Tag
import scala.collection.mutable

/**
 * One of Spark's own suites of SQL, with Busbar's rules forced to fire on its small tables: every
 * scan may wait for a runtime filter, and nothing is broadcast unless a case asks for it.
 *
 * The lists name cases by a part of their names. They are methods, because Spark's suites register
 * their cases before a subclass has its fields.
 */
trait WithBusbar extends SharedSparkSession {

  /** The operators that must have counted rows by the suite's end, without their `Busbar`. */
  protected def operators: Seq[String]

  /** The cases that cannot apply. */
  protected def inapplicable: Seq[String] = Nil

  /** The cases that rely on Spark's default threshold for broadcasts. They keep the rules. */
  protected def broadcasts: Seq[String] = Nil

  /** The cases that look for stock's operators in a plan. They get stock's plans. */
  protected def planShapes: Seq[String] = Nil

  /** The cases that look for stock's sort or aggregates in a plan. They keep the other rules. */
  protected def stockOperators: Seq[String] = Nil

  /** What the cases make Busbar leave to stock Spark on purpose, by a part of its message. */
  protected def fallbacks: Seq[String] = Nil

  private val ran = new OperatorsThatRan
  private lazy val warehouse = Build.workFolder(suiteName).resolve(getClass.getName)

  override def sparkConf: SparkConf = super.sparkConf
    .set("spark.plugins", Settings.PLUGIN_CLASS)
    .set("spark.shuffle.manager", Settings.MANAGER_CLASS)
    .set("spark.busbar.sql.filters.waitThreshold", "0")
    .set("spark.busbar.sql.partitionAtATime.size", "1")
    .set(SQLConf.AUTO_BROADCASTJOIN_THRESHOLD.key, "-1")
    .set("spark.sql.warehouse.dir", warehouse.toString)
    // Spark's own build has this on, as a default for tests.
    .set("spark.sql.timeType.enabled", "true")
    // These only save time.
    .set("spark.sql.codegen.cache.maxEntries", "1000")
    .set("spark.sql.planChangeValidation", "false")
    .set("spark.sql.ui.explainMode", "simple")

  /** Returns the settings in which a case differs from the rest of its suite. */
  protected def settingsOf(name: String): Seq[(String, String)] = {
    val threshold = SQLConf.AUTO_BROADCASTJOIN_THRESHOLD
    val broadcast = Seq(threshold.key -> threshold.defaultValueString)
    if (planShapes.exists(name.contains)) broadcast :+ ("spark.busbar.sql.enabled" -> "false")
    else if (broadcasts.exists(name.contains)) broadcast
    else if (stockOperators.exists(name.contains))
      Seq("sort", "aggregate", "topRows", "window", "decimals", "rangeSample", "partitionAtATime")
        .map(rule => s"spark.busbar.sql.$rule.enabled" -> "false")
    else Nil
  }

  override protected def test(name: String, tags: Tag*)(
      body: => Any
  )(implicit position: Position): Unit =
    if (inapplicable.exists(name.contains)) ignore(s"$name (does not apply)", tags: _*)(body)
    else
      Needs.skippedName(name, Seq(Needs.SlowFlag)) match {
        case Some(skipped) => ignore(skipped, tags: _*)(body)
        case None          => super.test(name, tags: _*)(withSQLConf(settingsOf(name): _*)(body))
      }

  /** Hadoop cannot read a file inside a jar. */
  override protected def testFile(name: String): String =
    SparksSourceTree.resources.resolve(name).toUri.toString

  override def beforeAll(): Unit = {
    SparksSourceTree.install()
    super.beforeAll()
    sparkContext.addSparkListener(ran)
  }

  override def afterAll(): Unit = {
    val reported = BusbarDriverPlugin.fallbacksOf(sparkContext)
    // Spark delivers its last events as it stops.
    try assert(!BusbarExecutorPlugin.runtime.transport.traffic.byPath("shuffle").isEmpty)
    finally super.afterAll()
    println(s"$suiteName ran Busbar's operators in so many stages: ${ran.stages}")
    assert(
      reported.counts.keySet.asScala.filterNot(text => fallbacks.exists(text.contains)).isEmpty
    )
    assert(operators.filterNot(ran.stages.contains).isEmpty)
    val listed = inapplicable ++ broadcasts ++ planShapes ++ stockOperators
    assert(listed.filterNot(part => testNames.exists(_.contains(part))).isEmpty)
  }
}

/** Finds Busbar's operators whose metrics tasks have raised. To be in a plan is not enough. */
private class OperatorsThatRan extends SparkListener {
  private val operatorOfMetric = mutable.Map.empty[Long, String]
  private val counts = mutable.SortedMap.empty[String, Int]

  /** Returns, for each operator, the number of stages in which it counted something. */
  def stages: Map[String, Int] = synchronized(counts.toMap)

  override def onOtherEvent(event: SparkListenerEvent): Unit = event match {
    case start: SparkListenerSQLExecutionStart           => noteMetrics(start.sparkPlanInfo)
    case update: SparkListenerSQLAdaptiveExecutionUpdate => noteMetrics(update.sparkPlanInfo)
    case _                                               =>
  }

  override def onStageCompleted(stage: SparkListenerStageCompleted): Unit = synchronized {
    for (operator <- stage.stageInfo.accumulables.keySet.flatMap(operatorOfMetric.get))
      counts(operator) = counts.getOrElse(operator, 0) + 1
  }

  private def noteMetrics(plan: SparkPlanInfo): Unit = {
    for (metric <- plan.metrics if plan.nodeName.startsWith("Busbar"))
      operatorOfMetric(metric.accumulatorId) = plan.nodeName.stripPrefix("Busbar")
    plan.children.foreach(noteMetrics)
  }
}
