package io.busbar.it

import io.busbar.it.jobs.MlHostileJobs

/** Compares fits with MLlib's on inputs that `MlHostileInput` has given extreme numbers. */
trait MlHostileNumbers extends TreesAndAls {
  protected val Rated = "labelCol=\"rating\""

  /** Takes why MLlib must make the fit, or nothing if Busbar must. */
  protected def hostileAsMllib(fit: String, leftBecause: String = ""): Unit = {
    val before = driverLog.length
    value(MlHostileJobs.VERSUS.on(fit)) shouldBe "same"
    val log = driverLog.drop(before)
    if (leftBecause.isEmpty) log should (include("trained on") and not include "is left to MLlib")
    else log should include(s"is left to MLlib: $leftBecause")
  }

  /** With such weights, the order of a sum decides whether there are thresholds beside zero. */
  protected def thresholdsAsMllib(): Unit =
    for (weights <- Seq("scaled 1e15", "constant 1e30"))
      withClue(weights)(hostileAsMllib(s"weight $weights $NumberTree $Rated $Weighted maxDepth=3"))
}
