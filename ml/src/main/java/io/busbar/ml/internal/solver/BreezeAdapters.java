package io.busbar.ml.internal.solver;

import breeze.linalg.DenseVector;
import breeze.optimize.DiffFunction;
import java.lang.invoke.LambdaMetafactory;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.Function;
import scala.Tuple2;

/** Adapts Java's arrays and functions to Breeze's types. */
@SuppressWarnings("rawtypes") // Breeze's types cannot be written in Java.
final class BreezeAdapters {
  private BreezeAdapters() {}

  /**
   * Creates a {@code DiffFunction} through {@code LambdaMetafactory}. javac cannot, because the
   * interface has two methods {@code apply} that differ only in their return type.
   *
   * @param body returns the value and the gradient at a point
   */
  static DiffFunction function(Function<Object, Tuple2<Object, Object>> body) {
    try {
      MethodHandles.Lookup lookup = MethodHandles.lookup();
      MethodType calculate = MethodType.methodType(Tuple2.class, Object.class);
      return (DiffFunction)
          LambdaMetafactory.metafactory(
                  lookup,
                  "calculate",
                  MethodType.methodType(DiffFunction.class, Function.class),
                  calculate,
                  lookup.findVirtual(Function.class, "apply", MethodType.genericMethodType(1)),
                  calculate)
              .getTarget()
              .invoke(body);
    } catch (Throwable e) {
      throw new LinkageError("Breeze's functions differ", e);
    }
  }

  static scala.Function1<Object, Object> lookUp(double[] table) {
    return index -> table[(Integer) index];
  }

  static DenseVector<Object> vectorOf(double[] values) {
    return new breeze.linalg.DenseVector$mcD$sp(values);
  }

  /** Returns a vector's backing array. The optimizers make no vector that is only a view of one. */
  static double[] arrayOf(Object vector) {
    return (double[]) ((DenseVector) vector).data();
  }
}
