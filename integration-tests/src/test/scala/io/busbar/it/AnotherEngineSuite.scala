package io.busbar.it

/** The planner rules beside another extension that replaces Spark's operators. */
class AnotherEngineSuite extends SqlRules with Slow {
  override def needsUcx = false
  override def options = Seq("--master", "local[2]")
  override def settings =
    EveryJoinShuffles :+ "spark.sql.extensions=io.busbar.it.jobs.AnotherEngine"
  override def allowedFallbacks = "\\[(Busbar's SQL rules step aside for plans that hold [^,]*)?]"

  test("the rules step aside for the plans that another engine takes, and only for those") {
    val query = s"SELECT * FROM $Large JOIN $Small USING (k)"
    plan(s"spark.anotherEngine=true;$query") should (include("Vendors") and not include "Busbar")
    asStock(query)("rows dropped") shouldBe "18000"
    driverLog should (include("step aside for plans that hold") and not include "SQL rules on")
  }
}
