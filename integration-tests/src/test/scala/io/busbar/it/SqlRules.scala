package io.busbar.it

import io.busbar.it.jobs.{Job, SqlRuleJobs}

/** The settings of Spark SQL that change plans the most. */
final case class SqlMode(broadcasts: Boolean, adaptive: Boolean, ansi: Boolean) {
  override def toString = s"broadcasts=$broadcasts, adaptive=$adaptive, ansi=$ansi"
}

object SqlMode {

  /** Any two of the switches meet in all four ways. */
  val Pairwise: Seq[SqlMode] =
    for (broadcasts <- Seq(false, true); adaptive <- Seq(true, false))
      yield SqlMode(broadcasts, adaptive, ansi = broadcasts != adaptive)
}

/** Runs queries with the planner rules and without. */
trait SqlRules extends WithoutFallbacks {
  override protected def isolatesSessions = false
  protected val EveryJoinShuffles = Seq(
    "spark.sql.autoBroadcastJoinThreshold=-1",
    "spark.busbar.sql.filters.waitThreshold=0"
  )

  /**
   * 20,000 rows with 1,000 values of k, and 100 of those, by a predicate that Spark cannot move.
   */
  protected val Large = "(SELECT id, id % 1000 AS k FROM range(0, 20000, 1, 2))"
  protected val Small = "(SELECT id * 10 AS k FROM range(0, 1000, 1, 2) WHERE id < 100)"
  protected val Repartitioned = s"(SELECT /*+ REPARTITION(7) */ * FROM $Large)"
  protected val RoundRobinRows = "rows dealt unsorted"

  /** Returns the result with the rules on, once it is known to have stock's rows. */
  protected def asStock(statements: String, job: Job = SqlRuleJobs.SUMMARY): Map[String, String] =
    withClue(statements) {
      val stock = run(job.on(s"spark.busbar.sql.enabled=false;$statements"))
      (Savings :+ RoundRobinRows).map(stock) should contain only "0"
      val result = run(job.on(statements))
      result("value") shouldBe stock("value")
      result
    }

  protected def plan(statements: String): String = value(SqlRuleJobs.PLAN.on(s"$statements"))

  protected val Savings = Seq("rows dropped", "rows not sorted", "rows not hashed")

  protected def everyRuleFires(): Unit = {
    val result = asStock(
      s"SELECT l.id, sum(int(k)) FROM $Large l JOIN $Small s USING (k) GROUP BY l.id"
    )
    result("value") should startWith("2000 rows")
    result("rows dropped") shouldBe "18000"
    result("rows not sorted") shouldBe "2100"
    asStock(s"SELECT id * 3, sum(int(k)) FROM $Large GROUP BY 1")(
      "rows not hashed"
    ) shouldBe "20000"
    asStock(s"SELECT k, max(id) FROM $Repartitioned GROUP BY k")(RoundRobinRows) shouldBe "20000"
  }

  protected def use(mode: SqlMode): Unit = Seq(
    s"spark.sql.autoBroadcastJoinThreshold=${if (mode.broadcasts) "10m" else "-1"}",
    s"spark.sql.adaptive.enabled=${mode.adaptive}",
    s"spark.sql.ansi.enabled=${mode.ansi}"
  ).foreach(setting => run(SqlRuleJobs.SET.on(s"$setting")))
}
