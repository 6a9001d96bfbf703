package io.busbar.it

import io.busbar.it.jobs.SwitchJobs._

/** Switches Busbar on and off in a session, of an application that starts with it off. */
abstract class SwitchesOn(override val release: String) extends SparkSuite {
  override def needsUcx = false
  override def sharesDriver = false // The first test needs a JVM in which Busbar has never run.
  override def options = Seq("--master", "local[2]")
  override def settings = Seq("spark.busbar.enabled=false")

  test("while it is off, all is stock's, and an executor starts nothing") {
    value(PARTS_IN_USE) shouldBe "[]"
    value(HAS_STARTED) shouldBe "false"
  }

  test("a session switches all of it on, and each part off") {
    run(SQL.on("SET spark.busbar.enabled=true"))
    value(PARTS_IN_USE) shouldBe "[shuffle, sql, ml]"
    run(SET.on("spark.busbar.ml.enabled=false"))
    value(PARTS_IN_USE) shouldBe "[shuffle, sql]"
    run(SET.on("spark.busbar.enabled=false"))
    value(PARTS_IN_USE) shouldBe "[]"
  }

  test("a bad value is refused as it is set, and queries go on") {
    for (
      job <- Seq(SQL.on("SET spark.busbar.sql.enabled=off"), SET.on("spark.busbar.sql.enabled=off"))
    )
      error(job) should include("is 'off', but must be one of false, true")
    value(SQL.on("SELECT 1")) shouldBe "[[1]]"
  }

  test("a key that is read at start-up is refused") {
    error(
      SET.on("spark.busbar.memory.limit=1g")
    ) should include regex "(?i)cannot modify.*memory.limit"
  }

  test("a mistyped key is refused by SET, and else reported by the next query") {
    error(SQL.on("SET spark.busbar.sql.enabeld=false")) should
      include("Did you mean spark.busbar.sql.enabled?")
    run(SET.on("spark.busbar.ml.enable=false"))
    run(SQL.on("SELECT max(id) FROM range(3)"))
    driverLog should include("Did you mean spark.busbar.ml.enabled?")
  }

  test("SET -v lists the settings") {
    value(SQL.on("SET -v")) should include("[spark.busbar.sql.filters.limit,32m,The most memory")
  }
}

class SwitchSuite extends SwitchesOn(Build.spark)
class Switch35Suite extends SwitchesOn("3.5.10") with Slow
class Switch43Suite extends SwitchesOn("4.3.0") with Slow
