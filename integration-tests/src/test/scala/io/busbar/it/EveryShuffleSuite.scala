package io.busbar.it

import io.busbar.it.jobs.{Inspect, RddJobs, SqlJobs}

/** Every kind of shuffle gives stock's rows, metrics and adaptive plans. */
class EveryShuffleSuite extends SparkSuite {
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
