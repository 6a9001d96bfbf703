package io.busbar.it

import io.busbar.it.jobs.PlainBlasPlugin

/**
 * The estimators on two executors. The cases are in traits so that they share one application, and
 * they run in the order of the traits. The fallbacks come last, because the other cases check that
 * the driver's log has none.
 *
 * Without `--slow` the fits are too short to repay the C2 compiler, so the executors go without it,
 * and with a BLAS that does not need it. `GangSuite` and `Spark35Suite` use the default BLAS.
 */
class MlSuite
    extends MlModelCases
    with MlPrecisionCases
    with MlStorageCases
    with MlDisturbanceCases
    with MlSharingCases
    with MlRecoveryCases
    with MlFallbackCases {
  override def executorJvm = if (Build.slow) super.executorJvm else Jvm.Quick
  override def settings = super.settings ++ Seq("spark.busbar.collectives.slotTimeout=3s") ++
    Option.unless(Build.slow)(s"spark.plugins=${classOf[PlainBlasPlugin].getName}")
}
