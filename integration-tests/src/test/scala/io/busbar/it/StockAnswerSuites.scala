package io.busbar.it

import io.busbar.it.jobs.{SqlRuleJobs, StockAnswerJobs}

/**
 * Programs that could observe the work of a planner rule, through the order of rows, partitions,
 * side effects or errors. Each must get stock's value, or stock's error.
 */
abstract class StockAnswers(override val release: String) extends SqlRules {
  override def needsUcx = false

  // More threads than cores, so that a task which is held up holds up no other.
  override def options = Seq("--master", "local[4,2]")

  override def settings = EveryJoinShuffles ++ Seq(
    "spark.memory.storageFraction=0.1",
    "spark.default.parallelism=2",
    "spark.sql.ansi.enabled=true",
    s"spark.sql.warehouse.dir=$folder/warehouse"
  ) ++ Option.when(Build.slow)("spark.driver.memory=640m")

  private val Joined = s"SELECT * FROM $Large l JOIN $Small s USING (k)"

  private def create(table: String, format: String, query: String): Unit =
    run(SqlRuleJobs.ROWS.on(s"CREATE TABLE $table USING $format AS $query"))

  /** Returns a statement that reads a table's files with other columns. */
  private def reread(table: String, format: String, columns: String) =
    s"CREATE TEMP VIEW reread ($columns) USING $format OPTIONS (path '$folder/warehouse/$table')"

  private def failsAsStock(query: String, cause: String): Unit =
    for (enabled <- Seq(false, true))
      error(SqlRuleJobs.SUMMARY.on(s"spark.busbar.sql.enabled=$enabled;$query")) should
        include(cause)

  test("a filter does not pass a session window, whose groups are not its input's keys") {
    val sessions = "SELECT user, session_window(ts, '5 minutes') AS w, count(*) AS n FROM " +
      "(SELECT id % 10 AS user, timestamp_seconds(id div 10 * 60) AS ts FROM range(0, 100, 1, 2)) " +
      "GROUP BY user, session_window(ts, '5 minutes')"
    create("sessions", "parquet", sessions)
    asStock(
      s"SELECT * FROM ($sessions) JOIN (SELECT * FROM sessions WHERE user < 2) USING (user, w)"
    )("value") should startWith("2 rows")
  }

  test(
    "a filter does not pass an as-of join, which would then match an earlier row",
    new Need("Spark 4.3", release >= "4.3")
  ) {
    val asOf = "SELECT l.id, r.k FROM (SELECT id, id % 2 AS g, 100 AS t FROM range(6)) l " +
      "ASOF JOIN (SELECT id % 2 AS g, int(id) AS t, id AS k FROM range(10)) r " +
      "MATCH_CONDITION (l.t >= r.t) ON l.g = r.g"
    asStock(
      "spark.sql.join.asofJoin.enabled=true;spark.sql.join.sortMergeAsOfJoin.enabled=true;" +
        s"SELECT * FROM ($asOf) JOIN (SELECT id AS k FROM range(10) WHERE id % 8 < 2 AND id * id < 9) USING (k)"
    )("value") should startWith("0 rows")
  }

  private val Racing = {
    val groups = "(SELECT k, count(*) AS n FROM (SELECT late(id, 'groups') % 1000 AS k " +
      "FROM range(0, 3000, 1, 2)) GROUP BY k)"
    val few = "(SELECT late(id, 'few') * 3 AS id FROM range(0, 9000, 1, 1) WHERE id % 5 < 2)"
    "spark.sql.shuffle.partitions=16;spark.sql.adaptive.coalescePartitions.minPartitionSize=1k;" +
      "spark.sql.adaptive.advisoryPartitionSizeInBytes=16k;" +
      s"CREATE TEMP VIEW racing AS SELECT /*+ BROADCAST(f) */ * FROM (SELECT * FROM $Large JOIN $groups USING (k) DISTRIBUTE BY id) JOIN $few f USING (id)"
  }

  test("samples, generated ids, limits, checkpoints and RDDs of a join have stock's rows") {
    asStock(s"$Racing;SELECT * FROM racing", StockAnswerJobs.PARTITIONS)
    all(Savings.map(asStock(Joined, StockAnswerJobs.CHECKPOINT))) shouldBe "0"
  }

  test("partitions above a filtered join are the same whichever stage finishes first") {
    val query = "SELECT id, max(n) FROM racing GROUP BY id, k"
    val regrouped = s"SELECT id % 5000, count(*) FROM ($query) GROUP BY 1"
    val results = Seq("groups", "few").map(side =>
      run(StockAnswerJobs.CHECKPOINT.on(s"spark.late=$side;$Racing;$regrouped"))
    )
    for (metric <- Seq("value", "rows dropped", "recordsWritten"))
      results.head(metric) shouldBe results.last(metric)
    results.head("rows dropped") should not be "0"
  }

  test("functions that depend on order get stock's, through a shuffle too") {
    val shuffled = "(SELECT hash(id) AS id, id % 1000 AS k FROM range(0, 20000, 1, 1))"
    val joined = s"(SELECT id, k FROM $shuffled JOIN $Small USING (k))"
    for (
      query <- Seq(
        s"SELECT id % 3, first(k), collect_list(id) FROM $joined GROUP BY 1",
        s"SELECT id, row_number() OVER (PARTITION BY id % 3 ORDER BY id % 2) FROM $joined",
        s"SELECT id, sum(int(k)) OVER (ORDER BY id % 2 ROWS 1 PRECEDING) FROM $joined"
      )
    ) Savings.take(2).map(asStock(query)) shouldBe Seq("18000", "0")
  }

  test("a reader gets no predicate that it could misread") {
    val keys = "(SELECT id * 2 AS k FROM range(50) WHERE id % 10 = 4)"
    val join = s"SELECT * FROM reread JOIN $keys USING (k)"
    create("texts", "orc", "SELECT string(id) AS k FROM range(0, 100, 1, 1)")
    for (ignores <- Seq(true, false))
      asStock(
        s"spark.sql.files.ignoreCorruptFiles=$ignores;${reread("texts", "orc", "k long")};$join"
      )("value") should startWith("5 rows")
    // The reader cuts these down to 0 to 99, which the file's statistics do not show.
    create("large", "parquet", "SELECT int(id + 256) AS k FROM range(0, 100, 1, 1)")
    asStock(s"${reread("large", "parquet", "k byte")};$join")("value") should startWith("5 rows")
  }

  test("a row-based source is filtered without generated code too") {
    for (source <- Seq("V2_WIDE", "spark.sql.codegen.wholeStage=false;V2_ROWS"))
      asStock(s"$source;SELECT * FROM v2 JOIN $Small USING (k)")("rows dropped") should not be "0"
  }

  test("a source that may answer a retry in another order gives no filter, and is sorted") {
    val few = "(SELECT k FROM v2 WHERE j < 20)"
    asStock(s"V2_REORDERED;SELECT * FROM $few LEFT JOIN $Large USING (k)")(
      "rows dropped"
    ) shouldBe "0"
    asStock("V2_REORDERED;SELECT /*+ REPARTITION(3) */ * FROM v2")(RoundRobinRows) shouldBe "0"
  }

  test("an observer and a function see the rows that a join drops") {
    for ((keys, joined) <- Seq("id + 5000" -> 0, "id" -> 2000)) {
      val query =
        s"CREATE TEMP VIEW other AS SELECT $keys AS k FROM range(1000) WHERE id % 10 = 0;SELECT * FROM $Large"
      asStock(query, StockAnswerJobs.OBSERVED)("value") shouldBe s"$joined of [20000]"
      asStock(query, StockAnswerJobs.CALLS)("value") shouldBe s"$joined of 20000"
    }
  }

  test("a row that fails on stock fails although the join drops it") {
    val unmatched = "CASE WHEN k = 1 THEN %s ELSE 1 END"
    def side(columns: String, rest: String = "") =
      s"SELECT * FROM (SELECT k, $columns FROM $Large $rest) JOIN $Small USING (k)"
    failsAsStock(side(unmatched.format("raise_error('bad row')")), "bad row")
    failsAsStock(side("1 / (k - 1)"), "DIVIDE_BY_ZERO")
    failsAsStock(side(s"sum(${unmatched.format(Long.MaxValue)})", "GROUP BY k"), "OVERFLOW")
    asStock(side("1 / (k + 1)"))("rows dropped") shouldBe "18000"
  }

  test("a sum that may overflow is added up as on stock") {
    val terms = "(SELECT id, id div 9 AS g, element_at(array(9, 0, 9, -9), int(id) + 1) AS x " +
      "FROM range(0, 4, 1, 2))"
    val long = "x * 1000000000000000000"
    val decimal = s"cast(concat(x, repeat('0', 37)) AS decimal(38, 0))"
    for (sum <- Seq(s"try_sum($long)", s"sum($long)", s"try_sum($decimal)", s"sum($decimal)")) {
      val result = asStock(s"SELECT $sum FROM $terms GROUP BY g", SqlRuleJobs.FIRST_VALUE)
      result("value") should fullyMatch regex "90+"
    }
    // In the order of their keys the signs take turns.
    val keyed = "(SELECT id % 2 * 2 + id div 2 AS k, 9 - id div 2 * 18 AS x FROM range(0, 4, 1, 1))"
    for (sum <- Seq("try_sum", "sum"))
      asStock(
        s"SELECT $sum($long) FROM $keyed JOIN (SELECT int(id) AS k FROM range(0, 3, 1, 2) UNION ALL SELECT 3) USING (k)",
        SqlRuleJobs.FIRST_VALUE
      )("value") shouldBe "0"
  }

  test("a join on four million scattered keys fits a small heap", Needs.SlowFlag) {
    def side(rows: Int) = s"(SELECT concat('key-', id) AS k FROM range(0, $rows, 1, 16))"
    val result = run(
      SqlRuleJobs.FIRST_VALUE.on(
        "spark.sql.shuffle.partitions=16;" +
          s"SELECT count(*) FROM ${side(4100000)} JOIN (SELECT * FROM ${side(4000000)} WHERE k <> 'key-7') USING (k)"
      )
    )
    result("value") shouldBe "3999999"
    (result("rows dropped").toLong + result("rows passed unchecked").toLong) should be > 0L
  }

  test("a join that is written has filters, and files no larger and no more than stock's") {
    val facts = "(SELECT id, pmod(hash(id), 20000) AS k FROM range(0, 200000, 1, 8))"
    def names(where: String) =
      s"(SELECT id - 1 AS k, md5(string(id)) AS name FROM range(0, 20000, 1, 2) WHERE $where)"
    for (
      query <- Seq(
        s"SELECT * FROM $facts JOIN ${names("id % 2 = 0")} USING (k)",
        s"SELECT /*+ REPARTITION(1) */ * FROM $facts JOIN ${names("id % 2 = 0")} USING (k)",
        // Once the shuffles show their sizes, stock broadcasts the names, and then neither side.
        s"spark.sql.adaptive.autoBroadcastJoinThreshold=1m;SELECT * FROM $facts JOIN ${names("id % 2 = 0")} USING (k)",
        s"spark.sql.adaptive.autoBroadcastJoinThreshold=1m;SELECT * FROM $facts JOIN " +
          s"(SELECT id % 2000 AS k, md5(string(id)) AS name FROM range(0, 21000, 1, 2) WHERE id % 99 > 0) USING (k)"
      )
    ) withClue(query) {
      val Seq(stock, own) =
        Seq(false, true).map(on =>
          run(StockAnswerJobs.FILES.on(s"spark.busbar.sql.enabled=$on;$query"))
        )
      val Seq(before, after) = Seq(stock, own).map(_("value").split(" ").map(_.toDouble))
      after(0) should be <= before(0)
      after(1) should be <= 1.05 * before(1)
      own("rows dropped") should not be "0"
    }
  }

  test("a join with many rows to a key on both sides stays a merge join") {
    def side(keys: Int, rows: Int) = s"(SELECT id, id % $keys AS k FROM range(0, $rows, 1, 2))"
    def hashed(keys: Int, condition: String) = asStock(
      s"SELECT count(*) FROM ${side(keys, 6000)} l JOIN ${side(keys, 6001)} r ON l.k = r.k $condition"
    )("rows not sorted")
    for (condition <- Seq("", "AND l.id BETWEEN r.id AND r.id + 99"))
      (hashed(60, condition), hashed(3000, condition)) shouldBe ("0", "12001")
  }

  test("one frequent key among unique ones is aggregated before its shuffle") {
    val result =
      asStock("SELECT if(id % 20 < 3, NULL, id), count(*) FROM range(0, 100000, 1, 2) GROUP BY 1")
    result("rows not hashed").toInt should (be > 0 and be < 1000)
  }

  test("the rules still fire where no program can observe it") {
    Savings.take(2).map(asStock(Joined)) shouldBe Seq("18000", "2100")
  }
}

class StockAnswerSuite extends StockAnswers(Build.spark)
class StockAnswer35Suite extends StockAnswers("3.5.10") with Slow
class StockAnswer43Suite extends StockAnswers("4.3.0") with Slow
