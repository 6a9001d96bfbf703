package io.busbar.it

/**
 * The estimators on two executors. The cases are in traits so that they share one application, and
 * they run in the order of the traits. The fallbacks come last, because the other cases check that
 * the driver's log has none.
 */
class MlSuite
    extends MlModelCases
    with MlPrecisionCases
    with MlStorageCases
    with MlDisturbanceCases
    with MlSharingCases
    with MlRecoveryCases
    with MlFallbackCases {
  override def settings = super.settings :+ "spark.busbar.collectives.slotTimeout=3s"
}
