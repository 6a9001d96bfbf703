package io.busbar.it

import io.busbar.it.jobs.{
  AggregateJobs,
  CollectiveJobs,
  GeneratedQueryJobs,
  Inspect,
  RddJobs,
  SqlJobs
}

/** Shuffles, SQL and collectives with the same jar on another release of Spark. */
abstract class ReleaseSuite(override val release: String) extends SqlRules {
  override protected def isolatesSessions = true
  override def settings =
    EveryJoinShuffles ++ Seq(
      "spark.busbar.collectives.slotTimeout=2s",
      "spark.shuffle.readHostLocalDisk=true"
    )

  test(s"Spark $release gives stock's answers") {
    for (
      job <- Seq(
        RddJobs.REDUCE_BY_KEY,
        RddJobs.SORT_BY_KEY,
        RddJobs.KRYO,
        SqlJobs.JOIN_AND_AGGREGATE
      )
    ) sameAsStock(job)
    everyRuleFires()
    run(GeneratedQueryJobs.CREATE_TABLES)
    run(GeneratedQueryJobs.COMPARE.on(s"0 ${if (Build.slow) 100 else 6}"))
    if (release >= "4.1") sameAsStock(SqlJobs.STATISTICS)
    sameAsStock(SqlJobs.BLOCKS_FETCHED.on("true"))
    value(Inspect.SLOTS) shouldBe "[1 cores, 1 slots]"
    value(
      CollectiveJobs.ON_SEVERAL_RANKS.on("2")
    ) shouldBe "[01, 1 sum, min NaN, untouched true, largest half 1]"
    value(AggregateJobs.WITH_A_RETRY) should startWith("equal true")
    error(CollectiveJobs.ONE_RANK_TOO_MANY) should include("but the cluster has 2")
    value(CollectiveJobs.EVERY_OPERATION) shouldBe "[[7, 1] true hello, [7, 1] true hello]"
  }
}

/** Also runs a few small fits, which are too short to need an application with the C2 compiler. */
class Spark35Suite extends ReleaseSuite("3.5.10") with FitsOnARelease {
  override def executorJvm = Jvm.Quick
  override def runsEveryFit = false
}

class Spark40Suite extends ReleaseSuite("4.0.5") with Slow
class Spark42Suite extends ReleaseSuite("4.2.1") with Slow
class Spark43Suite extends ReleaseSuite("4.3.0") with Slow

/** Spark 3.5 has another Netty, from which the ranks must take their sockets too. */
class Sockets35Suite extends SparkSuite with Slow {
  override def release = "3.5.10"
  override def settings = Seq(
    "spark.busbar.transport=netty",
    "spark.authenticate=true",
    "spark.authenticate.secret=only-for-this-test",
    "spark.network.crypto.enabled=true"
  )

  test("ranks poll their own encrypted sockets") {
    value(CollectiveJobs.EVERY_OPERATION) shouldBe "[[7, 1] true hello, [7, 1] true hello]"
    value(Inspect.COLLECTIVE_PATHS) shouldBe "[netty, netty/polled]"
  }
}
