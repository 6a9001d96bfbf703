package io.busbar.ml.internal.compat;

import org.apache.spark.ml.param.shared.HasSeed;

/** The defaults that a subclass of MLlib's estimator does not inherit. */
public final class ParamDefaults {
  private ParamDefaults() {}

  /** MLlib takes its default seed from the name of the estimator's class. */
  public static <E extends HasSeed> void seedAs(Class<E> mllibs, E estimator) {
    estimator.setDefault(estimator.seed(), (long) mllibs.getName().hashCode());
  }
}
