package io.busbar.it

import io.busbar.it.jobs.SqlJobs

/** TPC-H's queries give stock's rows, and the planner rules fire in those with many joins. */
class TpchSuite extends SqlRules with Slow {
  // At this scale every join would be a broadcast.
  override def settings = EveryJoinShuffles

  private val JoinHeavy = Set(3, 4, 5, 7, 8, 9, 10, 17, 21)

  private lazy val loaded = run(SqlJobs.LOAD_TPCH)

  for (mode <- SqlMode.Pairwise; query <- 1 to 22) {
    test(s"TPC-H query $query, with $mode") {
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
