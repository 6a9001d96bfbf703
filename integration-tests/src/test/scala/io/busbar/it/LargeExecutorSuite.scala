package io.busbar.it

import io.busbar.it.jobs.{AggregateJobs, CollectiveJobs, Inspect, RddJobs, SqlJobs}

/**
 * Executors as users run them: each has 16 slots, and so several transport shards, and a JVM with
 * the default collector and the C2 compiler.
 */
class LargeExecutorSuite extends SqlRules {
  override def options = Seq("--master", "local-cluster[2,16,2048]")
  override protected def isolatesSessions = true
  override def executorJvm = Jvm.Assertions
  override def settings = EveryJoinShuffles ++ Seq(
    "spark.executor.cores=16",
    "spark.executor.memory=2g",
    "spark.sql.shuffle.partitions=32",
    "spark.serializer=org.apache.spark.serializer.KryoSerializer"
  )

  test("every JVM checks assertions, and the executors compile with C2") {
    value(Inspect.JVMS) shouldBe "assertions true, tier 1; [assertions true, tier 4]"
  }

  test("32 tasks shuffle at once over shared memory, with four shards in each executor") {
    sameAsStock(RddJobs.MANY_TASKS_AT_ONCE)("paths") should include("ucx/mapped")
    value(Inspect.SLOTS) shouldBe "[16 cores, 16 slots]"
    value(Inspect.TRANSPORT_SHARDS) shouldBe "[4, 4]"
  }

  test("SQL gives stock's rows over shared memory, and every rule fires") {
    sameAsStock(SqlJobs.JOIN_AND_AGGREGATE)
    everyRuleFires()
  }

  test("with Kryo, the drop-in for treeAggregate ships its zero as Spark does") {
    value(AggregateJobs.WITH_A_ZERO_THAT_RESTORES_ITSELF) shouldBe "[6, 6]"
  }

  for (size <- Seq(3, 5, 6, 32))
    test(s"$size ranks on two executors all get the same, right results") {
      value(CollectiveJobs.ON_SEVERAL_RANKS.on(s"$size")) shouldBe
        s"[${(0 until size).mkString}, 1 sum, min NaN, untouched true, largest half ${(size + 1) / 2}]"
      value(Inspect.COLLECTIVE_PATHS) should
        (include("same executor, ucx/mapped") and not include "netty")
    }
}
