package io.busbar.it

import java.nio.file.Path
import org.apache.spark.sql.{SQLQueryTestSuite, SparkSession}
import org.apache.spark.sql.execution.{HiveResult, SQLExecution}
import scala.util.Try

/**
 * Spark's SQL files, compared with the answers that Spark has recorded for them.
 *
 * @param resources
 *   is a parameter so that the files exist before Spark's constructor lists them
 */
class SparksSqlFilesSuite private (resources: Path)
    extends SQLQueryTestSuite
    with WithSortedAnswers {
  def this() = this(SparksSourceTree.install())

  override protected def operators: Seq[String] = Seq("HashJoin", "SkipAggregate")

  override protected def inapplicable: Seq[String] = Seq(
    // It names a file on the internet.
    "sql-on-files.sql",
    // It expects Python's tracebacks to the letter, and fails on stock too.
    "udtf/udtf.sql"
  )

  // A LIMIT with no ORDER BY, or ties under one, expect the order of a broadcast join. The last
  // file has keys for which stock's merge join fails an assertion of Spark's test mode.
  override protected def broadcasts: Seq[String] =
    Seq(
      "cte-recursion.sql",
      "in-limit.sql",
      "in-order-by.sql",
      "in-set-operations.sql",
      "subquery-nested-data.sql"
    )

  override protected def planShapes: Seq[String] = Seq("explain.sql", "explain-aqe.sql")

  /**
   * These record one order of ties under an ORDER BY. It depends on which rows are hashed or sorted
   * together, so their tasks take their partitions whole, as they would with the default size.
   */
  private def recordsTies: Seq[String] =
    Seq(
      "grouping_set.sql",
      "order-by.sql",
      "replacing-missing-expression-with-alias.sql",
      "subquery/exists-subquery/exists-orderby-limit.sql"
    )

  override protected def settingsOf(name: String): Seq[(String, String)] =
    super.settingsOf(name) ++
      Option.when(recordsTies.contains(name))(
        "spark.busbar.sql.partitionAtATime.enabled" -> "false"
      )

  /** Each file also has a case that only analyzes its queries, which no rule of Busbar sees. */
  override protected def createScalaTestCase(file: TestCase): Unit =
    if (!file.isInstanceOf[AnalyzerTest]) super.createScalaTestCase(file)

  /** Some files ask for up to 18 configurations. This takes the first that has merge joins. */
  override def getSparkConfigDimensions(comments: Array[String]): Seq[Seq[(String, String)]] =
    super.getSparkConfigDimensions(comments).filter(_.forall(keepsMergeJoins)).take(1)

  private def keepsMergeJoins(setting: (String, String)): Boolean = setting match {
    case ("spark.sql.autoBroadcastJoinThreshold", bytes) => bytes == "-1"
    case (key, _) => key != "spark.sql.join.forceApplyShuffledHashJoin"
  }

  /** A file runs in a new session, which does not inherit the settings of the case. */
  override protected def runQueries(
      queries: Seq[String],
      file: TestCase,
      settings: Seq[(String, String)]
  ): Unit = super.runQueries(queries, file, settings ++ settingsOf(file.name))

  /** Spark sorts the lines of an answer that has no order, so an added ORDER BY does not show. */
  override protected def getNormalizedQueryExecutionResult(
      session: SparkSession,
      text: String
  ): (String, Seq[String]) = {
    // To plan a command is to run it.
    val isQuery = Try(session.sessionState.sqlParser.parseQuery(text)).isSuccess
    val answer = for {
      query <- Option.when(isQuery)(session.sql(text))
      if !isSemanticallySorted(query.queryExecution.analyzed)
      sorted <- sortedIfJoined(query)
    } yield {
      val execution = sorted.queryExecution
      val lines = SQLExecution.withNewExecutionId(execution)(
        HiveResult.hiveResultString(execution.executedPlan)
      )
      (query.schema.catalogString, lines.map(replaceNotIncludedMsg).sorted)
    }
    answer.getOrElse(super.getNormalizedQueryExecutionResult(session, text))
  }
}
