package io.busbar.it

import io.busbar.it.jobs.Job

/**
 * Fails a test as soon as the driver counts a fallback during one of its jobs. A planner rule that
 * throws leaves the plan to stock Spark, so the query's rows alone would not show it.
 */
trait WithoutFallbacks extends SparkSuite {

  /** Matches the list of a job's fallbacks. */
  protected def allowedFallbacks: String = "\\[]"

  override protected def attempt(job: Job): Map[String, String] = {
    val result = super.attempt(job)
    withClue("The driver's fallbacks: ")(
      result("fallbacks") should fullyMatch regex allowedFallbacks
    )
    result
  }
}
