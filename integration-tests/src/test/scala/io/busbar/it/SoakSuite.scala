package io.busbar.it

import io.busbar.it.jobs.SoakJobs

/** Runs mixed jobs for many minutes while executors are killed and stopped, and looks for leaks. */
class SoakSuite extends SparkSuite {
  override def needs = super.needs :+ new Need("bin/busbar test --soak", minutes > 0)

  private def minutes = Integer.getInteger("busbar.test.soakMinutes", 0).toInt
  private val LimitMib = 48
  private val Slabs = "executor.slabMib"

  /** With the heap resident from the start, the resident size grows only with native memory. */
  override def executorJvm =
    s"${Jvm.Assertions} -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms1g -XX:+AlwaysPreTouch"
  override def driverJvm = executorJvm

  override def settings = Seq(
    "spark.executorEnv.MALLOC_ARENA_MAX=2",
    "spark.busbar.timeout=5s",
    s"spark.busbar.memory.limit=${LimitMib}m",
    "spark.log.level=WARN"
  )

  /** What Spark and the JVM may add by themselves, in pools that fill and in compiled code. */
  private val Slack =
    Map("threads" -> 6L, "descriptors" -> 6L, "residentMib" -> 64L).withDefaultValue(0L)

  private def held(): Map[String, Long] =
    value(SoakJobs.HELD).split(" ").map(_.split(":")).map(pair => pair(0) -> pair(1).toLong).toMap

  private def round(seed: Int): Seq[Int] =
    value(SoakJobs.ROUND.on(s"$seed")).split(" ").map(_.toInt).toSeq

  test("under kills and stops, jobs give stock's answers, none hangs, and nothing leaks") {
    val started = run(SoakJobs.START)
    all(Seq("rows dropped", "rows not sorted", "rows not hashed").map(started)) should not be "0"
    val first = round(1)
    val before = held()
    val Seq(finished, failed, kills, stops) =
      (first +: (2 to minutes).map(round)).transpose.map(_.sum): @unchecked
    val after = held()
    info(s"$finished jobs finished and $failed failed, under $kills kills and $stops stops")
    for (name <- before.keys.toSeq.sorted)
      info(s"$name: ${before(name)} after the first minute, and ${after(name)} at the end")

    all(Seq(kills, stops)) should be > 0
    // Spark gives up a job whose task or stage fails four times, which repeated kills can cause.
    failed should be <= finished / 20
    // Slabs are the one count that may grow after the first minute without a leak. A pool keeps the
    // slabs of its busiest moment for reuse, and that moment may come at any time. So they are held
    // to what the pools may take: the memory limit, which stored output and transfers share, and
    // one slab of 4 MiB for collectives. A buffer that leaks inside a slab still shows below, in
    // bufferBytes, and a mapping that leaks shows in otherSharedMappings. Neither has any slack.
    after(Slabs) should (be > 0L and be <= LimitMib + 4L)
    (after - Slabs).filter { case (name, count) =>
      count > before(name) + Slack(name.split('.')(1))
    } shouldBe empty
  }
}
