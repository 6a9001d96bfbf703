package io.busbar.it

import io.busbar.it.jobs.{SqlOperatorJobs, SqlRuleJobs}

/**
 * Busbar's sorter and aggregates run where they should, and give stock's rows byte for byte. On one
 * executor stock's order repeats, so the order is compared too.
 */
abstract class SqlOperators(override val release: String) extends SqlRules {
  override def needsUcx = false
  override def options = Seq("--master", "local[2]")

  override def settings = Seq(
    "spark.sql.autoBroadcastJoinThreshold=-1",
    "spark.sql.shuffle.partitions=3",
    "spark.sql.ansi.enabled=true",
    "spark.buffer.pageSize=1m",
    s"spark.sql.warehouse.dir=$folder/warehouse"
  )

  private val Events =
    "(SELECT id, nullif(int(pmod(hash(id), 700)), 5) AS k, " +
      "nullif(concat('user', pmod(hash(id, 1), 900)), 'user7') AS user, " +
      "md5(string(pmod(hash(id, 2), 40000))) AS event, pmod(hash(id, 3), 50) AS t, " +
      "nullif(cast(hash(id, 4) / 100 AS decimal(12, 2)), 0) AS amount, " +
      "element_at(array(-0d, 0d, double('NaN'), null, 1d, id / 7d), int(id % 6) + 1) AS real " +
      "FROM range(0, 6000, 1, 2))"

  /** Where Spark's radix sort reorders ties, the result depends on when it spills. */
  private val Spilling = "spark.busbar.sql.spillThreshold=24k;spark.sql.sort.enableRadixSort=false"

  private val InSteps = "spark.sql.shuffle.partitions=12;spark.busbar.sql.partitionAtATime.size=1"

  private case class Outcome(answer: String, operators: Set[String], spilled: Set[String])

  private def outcome(statements: String): Outcome = {
    val parts = value(SqlOperatorJobs.RUN.on(statements)).split("\\|", -1)
    def names(part: String) = part.split(" ").filter(_.nonEmpty).map(_.stripPrefix("Busbar")).toSet
    Outcome(parts(0), names(parts(1)), names(parts(2)))
  }

  /**
   * Returns Busbar's outcome, once it is known to have stock's answer, by way of these operators.
   */
  private def by(operators: String*)(statements: String): Outcome = withClue(statements) {
    val stock = outcome(s"spark.busbar.sql.enabled=false;$statements")
    val busbar = outcome(statements)
    busbar.answer shouldBe stock.answer
    operators.filterNot(busbar.operators) shouldBe empty
    busbar
  }

  private def inMemoryAndSpilling(operator: String, query: String): Unit = {
    val inMemory = by(operator)(query)
    inMemory.answer should fullyMatch regex "[1-9].* rows.*"
    inMemory.spilled shouldBe empty
    by(operator)(s"$Spilling;$query").spilled should contain(operator)
  }

  private def summed(query: String) = s"SELECT count(*), sum(hash(*)) FROM ($query)"

  test("sorts give stock's order, ties included, in memory and spilling") {
    val long = "concat(repeat('a', 1000), string(unhex(substr(event, 1, 2))))"
    for (
      query <- Seq(
        s"SELECT *, $long AS long FROM $Events ORDER BY real DESC NULLS FIRST, long, struct(t, array(k)) DESC",
        s"SELECT * FROM $Events SORT BY k DESC",
        s"SELECT *, lag(id) OVER (PARTITION BY user ORDER BY t) FROM $Events",
        s"SELECT * FROM $Events a FULL JOIN $Events b USING (event)"
      )
    ) inMemoryAndSpilling("Sort", query)
  }

  test("a sort is left to Spark for a later key that may fail, and for a collation") {
    by()(s"SELECT * FROM $Events SORT BY id, 1 / t").operators shouldBe empty
    if (release >= "4")
      by()(s"SELECT * FROM $Events SORT BY user COLLATE UTF8_LCASE").operators shouldBe empty
  }

  test("aggregates of strings and structs give stock's rows, in memory and spilling") {
    for (
      query <- Seq(
        s"SELECT event, first(user), last(id), max_by(struct(user), t) FROM $Events GROUP BY event",
        s"SELECT user, min(event), sum(real), avg(amount), count(*) FILTER (WHERE t > 9) FROM $Events GROUP BY user",
        s"SELECT k, first(event), min_by(user, t) FROM $Events GROUP BY k",
        s"SELECT user, real, max(event), count(DISTINCT k) FROM $Events GROUP BY user, real"
      )
    ) inMemoryAndSpilling("Aggregate", query)
  }

  test("lists and sets have stock's order, with few groups and with many") {
    val collected = "collect_list(struct(t, event)), collect_set(t), first(id)"
    inMemoryAndSpilling("Aggregate", s"SELECT user, $collected FROM $Events GROUP BY user")
    by("Aggregate")(s"SELECT t, $collected FROM $Events GROUP BY t")
    val sorted = s"(SELECT * FROM $Events DISTRIBUTE BY k SORT BY t)"
    by("Aggregate", "Sort")(s"SELECT k, $collected FROM $sorted GROUP BY k")
    by("Aggregate", "Sort")(s"SELECT k, first(event) FROM $sorted GROUP BY k")
  }

  test("an aggregate raises no error for a row or a group that stock does not compute") {
    val failing = "if(id < 3000, 1, 1 div (id - id))"
    by("Aggregate")(
      s"SELECT id % 1500, first(string($failing)) FROM range(0, 6000, 1, 1) GROUP BY 1"
    ).answer should startWith("1500 rows")
    by("Aggregate")(
      s"SELECT id, max(string($failing)) FROM (SELECT * FROM range(6000) DISTRIBUTE BY id) GROUP BY id LIMIT 1"
    ).answer should startWith("1 rows")
    // Only the partition of the key 7 has a row on the left.
    val texts = "(SELECT id % 9 AS k, if(id = 7, '1', 'x') AS s FROM range(0, 9, 1, 2))"
    val apart =
      "spark.sql.adaptive.enabled=false;spark.sql.shuffle.partitions=97;SELECT * FROM (SELECT id + 7 AS k FROM range(0, 1, 1, 2)) JOIN "
    by("Aggregate")(
      s"$apart (SELECT k, int(max(s)) FROM $texts GROUP BY k) USING (k)"
    ).answer should startWith("1 rows")
    by("Window")(
      s"$apart (SELECT k, sum(1 div length(trim('x', s))) OVER (PARTITION BY k) FROM $texts) USING (k)"
    )
  }

  test("the top rows of each key are stock's, in memory and spilling") {
    for (
      (function, key, limit) <- Seq(
        ("row_number", "event", 1),
        ("row_number", "user", 3),
        ("rank", "k", 2),
        ("dense_rank", "user", 2)
      )
    )
      inMemoryAndSpilling(
        "TopRows",
        s"SELECT * FROM (SELECT *, $function() OVER (PARTITION BY $key ORDER BY t DESC) n FROM $Events) WHERE n <= $limit"
      )
  }

  test("ranks, lags and running or whole totals are stock's, and other windows stay Spark's") {
    def over(functions: String, window: String) =
      s"SELECT *, $functions FROM $Events WINDOW w AS ($window)"
    val rows =
      "row_number() OVER w, rank() OVER w, dense_rank() OVER w, lag(event) OVER w, lag(amount, 3, 1.5) OVER w"
    by("Window")(over(rows, "PARTITION BY user ORDER BY t DESC, real"))
    val totals =
      "sum(amount) OVER w, avg(real) OVER w, max(user) OVER w, count(k) OVER w, last(event) OVER w"
    for (
      window <- Seq(
        "PARTITION BY k ORDER BY t % 5",
        "ORDER BY t ROWS UNBOUNDED PRECEDING",
        "PARTITION BY k"
      )
    )
      by("Window")(over(totals, window))
    by("Window")(s"$Spilling;${over(totals, "PARTITION BY id < 0")}").spilled should contain(
      "Window"
    )
    for (other <- Seq("lead(t) OVER w", "rank() OVER w, sum(t) OVER w", "ntile(3) OVER w"))
      outcome(over(other, "PARTITION BY k ORDER BY t")).operators should not contain "Window"
  }

  test("several distinct aggregates give stock's rows, hashed a partition at a time") {
    val counts = "count(DISTINCT upper(user)), count(DISTINCT event) FILTER (WHERE k > 99)"
    by("PartitionAtATime")(
      s"$InSteps;SELECT t % 2, $counts, sum(amount) FROM $Events GROUP BY 1 ORDER BY 1"
    )
    by()(s"SELECT count(DISTINCT k), sum(DISTINCT t), avg(real), max(id) FROM $Events")
  }

  test("one group may be many times an operator's memory, and so may one row") {
    val rows =
      "(SELECT id, repeat(md5(string(id)), if(id % 999 = 0, 40000, 1)) AS text FROM range(0, 3000, 1, 2))"
    by("Sort")(
      s"$Spilling;SELECT *, count(*) OVER (PARTITION BY id < 0 ORDER BY text) FROM $rows"
    ).spilled should contain("Sort")
    by("Aggregate")(
      s"$Spilling;SELECT id < 0, max(text), last(text) FROM $rows GROUP BY 1"
    ).spilled should contain("Aggregate")
  }

  test(
    "decimals that pass 64 bits, 128 bits or their precision give stock's value, null or error"
  ) {
    def numbers(digits: Int) =
      s"(SELECT id % 3 AS g, cast(concat(if(id % 3 = 1 AND id % 2 = 0, '-', ''), repeat('9', int(id % $digits) + 1)) " +
        s"AS decimal($digits, 0)) AS x FROM range(0, 600, 1, 2))"
    for (ansi <- Seq(false, true)) {
      def of(functions: String, digits: Int) =
        s"spark.sql.ansi.enabled=$ansi;SELECT g, $functions FROM ${numbers(digits)} GROUP BY g ORDER BY g"
      by("busbar_sum")(of("sum(x), avg(x)", 28)).answer should startWith("3 rows")
      by("busbar_multiply")(
        of(
          "sum(x * (1 - x / 100000000000000000) * 0), max(x * x), min(bigint(x * 0.0000000001 * 0.0000000001))",
          18
        )
      )
      val overflow = if (ansi) "[A-Z_.]+" else "3 rows.*"
      by()(of("sum(x)", 38)).answer should fullyMatch regex overflow
      by("busbar_multiply")(of("max(x * x)", 20)).answer should fullyMatch regex overflow
    }
  }

  test("a task takes its partitions one at a time, and equal stages are still computed once") {
    by("PartitionAtATime", "Sort")(s"$InSteps;SELECT * FROM $Events ORDER BY t")
    val groups = s"(SELECT k, t, count(*) n FROM $Events GROUP BY k, t)"
    by("PartitionAtATime", "HashJoin")(
      s"$InSteps;${summed(s"SELECT * FROM $Events a FULL JOIN $Events b USING (event)")}"
    )
    by("PartitionAtATime", "ReusedExchange")(
      s"$InSteps;spark.busbar.sql.filters.enabled=false;${summed(s"SELECT * FROM $groups a JOIN $groups b USING (k)")}"
    )
    outcome(s"$InSteps;SELECT * FROM $groups").operators should not contain "PartitionAtATime"
  }

  test("the sample of a range shuffle reads only its keys, or a part of an expensive input") {
    run(SqlRuleJobs.ROWS.on(s"CREATE TABLE events USING parquet AS SELECT * FROM $Events"))
    by("RangeSample")("SELECT *, rank() OVER (PARTITION BY k ORDER BY t) FROM events ORDER BY id")
    val ordered = "SELECT *, array(id), upper(user) AS u FROM events WHERE t > 0 ORDER BY u, id"
    by("RangeSample")(ordered)
    def sampled(statements: String) =
      run(SqlRuleJobs.DISCARD.on(statements))("rows read for the sample").toInt
    sampled("SELECT * FROM events ORDER BY t") shouldBe 6000
    sampled(
      "spark.sql.shuffle.partitions=128;spark.busbar.sql.filters.waitThreshold=0;" +
        "SELECT id, max(t) AS t FROM events GROUP BY id ORDER BY t"
    ) should (be > 500 and be < 1000)
  }

  test("a partitioned or bucketed write has stock's files, with their rows in stock's order") {
    def written(enabled: Boolean) = value(
      SqlOperatorJobs.FILES.on(
        s"spark.busbar.sql.enabled=$enabled;CREATE TABLE written_$enabled USING parquet PARTITIONED BY (part) " +
          s"CLUSTERED BY (k) SORTED BY (user) INTO 2 BUCKETS AS SELECT *, t % 3 AS part FROM $Events;" +
          s"SELECT * FROM written_$enabled"
      )
    )
    written(true) should (be(written(false)) and include("part=2"))
  }

  test("the operators run without adaptive execution and without generated code") {
    val query = s"SELECT * FROM (SELECT *, rank() OVER (PARTITION BY t ORDER BY e) n FROM " +
      s"(SELECT k, t, max(event) e, sum(amount * amount) FROM $Events GROUP BY k, t)) WHERE n < 3 SORT BY e"
    by("Sort", "Aggregate", "TopRows")(s"spark.sql.adaptive.enabled=false;$query")
    by("Sort", "Aggregate", "TopRows")(
      s"spark.sql.codegen.wholeStage=false;spark.sql.codegen.factoryMode=NO_CODEGEN;$query"
    )
  }

  test("each operator has a switch") {
    val query = s"$InSteps;SELECT * FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY e) n FROM " +
      s"(SELECT k, t, max(event) e, sum(amount) FROM $Events GROUP BY k, t)) WHERE n < 3 ORDER BY k"
    val switches = Map(
      "sort" -> "Sort",
      "aggregate" -> "Aggregate",
      "topRows" -> "TopRows",
      "window" -> "Window",
      "partitionAtATime" -> "PartitionAtATime"
    )
    for ((switch, operator) <- switches)
      switches.values.filterNot(
        outcome(s"spark.busbar.sql.$switch.enabled=false;$query").operators
      ) shouldBe Seq(operator)
  }

  test("shuffled rows are compact, and their data size is stock's") {
    def shuffled(compact: Boolean) = run(
      SqlRuleJobs.DISCARD.on(
        s"spark.busbar.shuffle.compactRows.enabled=$compact;SELECT * FROM $Events DISTRIBUTE BY k"
      )
    )
    val (compact, whole) = (shuffled(true), shuffled(false))
    compact("data size") shouldBe whole("data size")
    compact("shuffle bytes written").toLong should be < whole(
      "shuffle bytes written"
    ).toLong * 9 / 10
  }
}

class SqlOperatorSuite extends SqlOperators(Build.spark)
class SqlOperator35Suite extends SqlOperators("3.5.10") with Slow
class SqlOperator43Suite extends SqlOperators("4.3.0") with Slow
