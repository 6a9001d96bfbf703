package io.busbar.it

import io.busbar.it.jobs.GeneratedQueryJobs

/** Compares the rows of generated SQL queries with those of stock's simplest plan. */
class GeneratedQuerySuite extends SqlRules with Slow {
  private val First = Integer.getInteger("busbar.test.firstSeed", 0).toInt
  private val Queries =
    Integer.getInteger("busbar.test.queries", 20000).toInt

  override def needsUcx = false
  override def options = Seq("--master", "local[2]")

  // Small queries are all overhead: garbage, and plans as text.
  override def settings = Seq(
    "spark.log.level=WARN",
    "spark.driver.memory=2g",
    "spark.buffer.pageSize=256k",
    "spark.sql.ui.explainMode=simple",
    "spark.sql.ui.retainedExecutions=10",
    "spark.sql.codegen.cache.maxEntries=2000"
  )

  override def driverJvm =
    if (Queries < 5000) super.driverJvm else s"${Jvm.Assertions} -Xms2g -XX:+UseParallelGC"

  private lazy val tables = run(GeneratedQueryJobs.CREATE_TABLES)

  for (first <- First until First + Queries by 100) {
    test(s"generated queries give stock's rows, from seed $first") {
      tables
      val result = run(GeneratedQueryJobs.COMPARE.on(s"$first ${first + 100}"))
      result("value").toInt should be > 50
      all(Savings.map(result)) should not be "0"
    }
  }
}
