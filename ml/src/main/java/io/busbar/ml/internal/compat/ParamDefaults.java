package io.busbar.ml.internal.compat;

import org.apache.spark.ml.param.shared.HasSeed;

/** Sets the defaults that a subclass of an MLlib estimator does not inherit. */
public final class ParamDefaults {
  private ParamDefaults() {}

  /**
   * MLlib derives the default seed from the estimator's class name, which differs in a subclass.
   */
  public static <E extends HasSeed> void seedAs(Class<E> mllibs, E estimator) {
    estimator.setDefault(estimator.seed(), (long) mllibs.getName().hashCode());
  }
}
