package io.busbar.it

import io.busbar.it.jobs.{FaultJobs, Inspect, Job, RddJobs, SerializerJobs, ServiceJobs, SqlJobs}

class EveryShuffleSuite extends SparkSuite with Background {
  override def settings = Seq(
    "spark.busbar.transport=ucx",
    "spark.busbar.memory.limit=16m",
    "spark.shuffle.readHostLocalDisk=true", // Spark's default, except on a local cluster.
    "spark.shuffle.spill.numElementsForceSpillThreshold=40000"
  )

  for (
    (name, job) <- Seq(
      "groupByKey" -> RddJobs.GROUP_BY_KEY,
      "reduceByKey" -> RddJobs.REDUCE_BY_KEY,
      "sortByKey" -> RddJobs.SORT_BY_KEY,
      "join" -> RddJobs.JOIN,
      "kryo" -> RddJobs.KRYO,
      "manyMapsFewReducers" -> RddJobs.MANY_MAPS_FEW_REDUCERS,
      "largeRecords" -> RddJobs.LARGE_RECORDS,
      "fromABarrierStage" -> RddJobs.FROM_A_BARRIER_STAGE
    )
  ) {
    test(s"RDD: $name") { sameAsStock(job) }
  }

  test("RDD: fewMapsManyReducers", Needs.SlowFlag) {
    sameAsStock(RddJobs.FEW_MAPS_MANY_REDUCERS)
  }

  for (
    (name, job) <- Seq(
      "joinAndAggregate" -> SqlJobs.JOIN_AND_AGGREGATE,
      "largeRows" -> SqlJobs.LARGE_ROWS,
      "rowsWithoutColumns" -> SqlJobs.ROWS_WITHOUT_COLUMNS,
      "streaming" -> SqlJobs.STREAMING
    )
  ) {
    test(s"SQL: $name") { sameAsStock(job) }
  }

  test("combining and sorting spill on both sides") {
    sameAsStock(RddJobs.COMBINE_AND_SORT_WITH_SPILLS)("spilledBytes").toLong should be > 0L
  }

  test("every block may be empty") {
    sameAsStock(RddJobs.NOTHING, remotePath = "")("value") should startWith("0 rows")
  }

  test("a skew join reads ranges of maps") {
    sameAsStock(SqlJobs.SKEW_JOIN)("value") should (startWith("200000 rows") and include("skewed"))
  }

  test("a join that turns into a broadcast reads locally") {
    sameAsStock(SqlJobs.LOCAL_READ, remotePath = "")("value") should include(
      "AQEShuffleRead local"
    )
  }

  test("adaptive execution coalesces as it does for stock, within a fifth") {
    val result = run(SqlJobs.COALESCED_PARTITIONS.besideStock)
    result("stock").toInt should (be > 5 and be < 100)
    result("value").toDouble / result("stock").toDouble shouldBe 1.0 +- 0.2
  }

  test("one block's content does not size the others") {
    sameAsStock(SqlJobs.COALESCED_UNLIKE_PARTITIONS, remotePath = "")("value") shouldBe "7"
  }

  test("blocks are counted as stock counts them, in batches and as local to their host") {
    sameAsStock(SqlJobs.BLOCKS_FETCHED.on("true"))("value") shouldBe "[3 local, 0 remote]"
    sameAsStock(SqlJobs.BLOCKS_FETCHED.on("false"))("value") shouldBe "[600 local, 0 remote]"
  }

  test("an executor has the cores that its worker gave it, not its host's") {
    value(Inspect.SLOTS) shouldBe "[1 cores, 1 slots]"
  }

  test("an exchange's data size and row checksums are stock's") {
    sameAsStock(SqlJobs.STATISTICS)(
      "value"
    ) should fullyMatch regex """\d{6,} bytes, checksums \[-?\d{6,}.*"""
  }

  test("Spark's metrics count every record and byte") {
    val result = run(RddJobs.KRYO)
    result("recordsWritten") shouldBe "100000"
    result("recordsRead") shouldBe "100000"
    result("bytesRead") shouldBe result("bytesWritten")
    val rows = run(SqlJobs.ROWS_WITHOUT_COLUMNS)
    (rows("recordsWritten"), rows("recordsRead")) shouldBe ("1000", "1000")
  }

  test("readers that stop early give their memory back") {
    value(RddJobs.READERS_THAT_STOP_EARLY) shouldBe "200 readers"
  }

  test("a SQL session can switch Busbar off") {
    value(Inspect.HANDLE) shouldBe "BusbarHandle"
    value(SqlJobs.HANDLE_WHEN_OFF_FOR_THE_SESSION) shouldBe "BypassMergeSortShuffleHandle"
  }

  test("a shuffle of over a million partitions is stock's") {
    value(Inspect.HANDLE.on(s"${1 << 20}")) shouldBe "BusbarHandle"
    value(Inspect.HANDLE.on(s"${(1 << 20) + 1}")) shouldBe "BaseShuffleHandle"
  }

  test("cleaning up frees all output, and an unknown shuffle is ignored") {
    value(RddJobs.CLEAN_UP) shouldBe "true"
  }

  test("a killed executor would leave no native library behind") {
    value(Inspect.JUCX_IS_DELETED) shouldBe "[true, true]"
  }
}

class SerializerSuite extends SparkSuite with Background {
  override def options = Seq("--master", "local-cluster[2,1,512]")
  override def settings = Seq(
    "spark.executor.memory=512m",
    "spark.shuffle.compress=false",
    "spark.shuffle.sort.bypassMergeThreshold=300"
  )

  for (
    partitions <- Seq(2, 301);
    (name, job) <- Seq(
      "readingWhileAvailable" -> SerializerJobs.READING_WHILE_AVAILABLE,
      "relocatable" -> SerializerJobs.RELOCATABLE
    )
  ) {
    test(s"a serializer of the job's own, $name, to $partitions partitions") {
      sameAsStock(job.on(s"$partitions"))("value") should startWith("3000 rows")
    }
  }

  test("a reused object is serialized at once wherever stock does so") {
    sameAsStock(SerializerJobs.REUSED_VALUES.on("300"))("value") should startWith("3000 rows")
  }

  // Stock's open streams would not fit either, so its answer is taken from its sorting writer.
  test("a writer's open streams keep to the task's memory") {
    val expected = sameAsStock(SerializerJobs.LARGE_VALUES.on("301"))("value")
    expected should startWith("11000 rows")
    value(SerializerJobs.LARGE_VALUES.on("256")) shouldBe expected
  }
}

class TpchSuite extends SqlRules with Background {
  // At this scale every join would be a broadcast.
  override def settings = EveryJoinShuffles

  private val JoinHeavy = Set(3, 4, 5, 7, 8, 9, 10, 17, 21)

  private lazy val loaded = run(SqlJobs.LOAD_TPCH)

  for (mode <- SqlMode.Pairwise; query <- 1 to 22) {
    val always = mode == SqlMode.Pairwise.head && JoinHeavy(query)
    test(s"TPC-H query $query, with $mode", Needs.SlowFlag.unless(always)) {
      loaded
      use(mode)
      val result = sameAsStock(SqlJobs.TPCH.on(s"$query"), remotePath = "")
      result("paths") should not be "[]"
      result("value") should not startWith "0 rows"
      if (JoinHeavy(query)) {
        if (mode.adaptive) result("rows dropped") should not be "0"
        if (mode.adaptive && !mode.broadcasts) result("rows not sorted") should not be "0"
      }
    }
  }
}

class ShuffleFaultSuite extends SparkSuite {
  override def settings = Seq("spark.busbar.timeout=3s", "spark.shuffle.io.retryWait=1s")

  private lazy val expected = sameAsStock(FaultJobs.UNHARMED)("value")

  private def survives(job: Job): Map[String, String] = {
    val answer = expected
    val result = run(job)
    result("value") shouldBe answer
    result
  }

  test("a peer that is stopped past the deadline and resumes damages nothing") {
    survives(FaultJobs.STOP_THE_PEER)("retriedStages") shouldBe "0"
    sameAsStock(RddJobs.KRYO, remotePath = ".+")
  }

  test("a killed executor gives a stage retry and the right answer") {
    survives(FaultJobs.KILL_AN_EXECUTOR)("retriedStages").toInt should be > 0
  }

  test("a fetch resumes after its connection drops, with no stage retry") {
    val result = survives(FaultJobs.DROP_THE_CONNECTION)
    (result("retriedStages"), result("mapTasks")) shouldBe ("0", "4")
  }

  test("output that is not deterministic is redone whole") {
    survives(FaultJobs.KILL_AN_EXECUTOR_UNDER_UNORDERED_OUTPUT)("retriedStages").toInt should be > 0
  }
}

class ContainerSuite extends SparkSuite with Slow {
  // The whole heap is resident, so only the overhead is left for everything else.
  override def settings = Seq(
    "spark.executor.extraJavaOptions=-Xms1g -XX:+AlwaysPreTouch",
    "spark.cleaner.referenceTracking=false"
  )

  test("ten times the memory limit is served from disk, inside the container") {
    value(Inspect.PIDS)
    val result = run(ServiceJobs.LARGE)
    result("value") shouldBe "[2900000,0]"
    result("bytesWritten").toLong should be > 2 * 10 * (128L << 20)
    value(Inspect.LEAST_DISK_MIB).toInt should be > 500
    val peak = value(Inspect.PEAK_RESIDENT_MIB).toInt
    info(s"peak resident memory: $peak MiB")
    peak should be <= 1024 + 384
  }
}
