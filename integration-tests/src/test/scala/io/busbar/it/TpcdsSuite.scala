package io.busbar.it

import scala.jdk.CollectionConverters._

import io.busbar.bench.jobs.Tpcds
import io.busbar.it.jobs.SqlJobs
import org.apache.spark.sql.TPCDSSchema

/** TPC-DS's queries give stock's rows, and the planner rules fire in many of them. */
class TpcdsSuite extends SqlRules {
  private val testJar = Build.jarOf(classOf[TPCDSSchema])

  override def settings = EveryJoinShuffles

  private lazy val loaded = run(SqlJobs.LOAD_TPCDS)

  for (mode <- SqlMode.Pairwise) {
    test(s"all TPC-DS queries give stock's rows, with $mode", Needs.SlowFlag) {
      loaded
      use(mode)
      val queries = Tpcds.queries(testJar).asScala
      queries should have size 103
      val results = queries
        .map(query => query -> attempt(SqlJobs.TPCDS.on(s"$query $testJar").besideStock))
        // Tables this small make some queries divide by zero, on stock too.
        .filter { case (_, result) => result.contains("stock") || !mode.ansi }
      results.filter { case (_, result) =>
        result.contains("error") || result("value") != result("stock")
      } shouldBe empty
      results.count { case (_, result) =>
        !result("value").startsWith("0 rows") && result("paths") != "[]"
      } should be > 50
      val fired = Savings.map(saving => results.count(_._2(saving) != "0"))
      info(s"Of ${results.size} queries: ${Savings.zip(fired).mkString(", ")}")
      if (mode.adaptive) fired(0) should be > 50
      // Only adaptive execution measures a join's matches. Without it, the hash joins are the semi
      // and anti joins, and those with a side that is grouped by its key.
      if (!mode.broadcasts) fired(1) should be > (if (mode.adaptive) 50 else 25)
      fired(2) should be > 30
    }
  }
}
