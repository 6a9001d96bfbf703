package io.busbar.sql.internal.rules.plan;

import java.lang.reflect.Constructor;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.exchange.ShuffleExchangeExec;

/** Makes exchanges, whose constructor differs between releases. */
public final class Shuffles {
  private Shuffles() {}

  /** Returns a copy of an exchange, for other rows and partitions. */
  public static SparkPlan like(
      ShuffleExchangeExec exchange, SparkPlan rows, Partitioning partitioning) {
    Object[] arguments = Plans.argumentsOf(exchange);
    arguments[0] = partitioning;
    arguments[1] = rows;
    return (SparkPlan) exchange.makeCopy(arguments);
  }

  /** Returns an exchange such as Spark's planner adds: all else has its default. */
  public static SparkPlan of(SparkPlan rows, Partitioning partitioning) {
    Constructor<?> constructor = ShuffleExchangeExec.class.getConstructors()[0];
    Object[] arguments = new Object[constructor.getParameterCount()];
    arguments[0] = partitioning;
    arguments[1] = rows;
    try {
      for (int i = 2; i < arguments.length; i++) {
        arguments[i] = ShuffleExchangeExec.class.getMethod("apply$default$" + (i + 1)).invoke(null);
      }
      return (SparkPlan) constructor.newInstance(arguments);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("This build of Spark makes exchanges in another way.", e);
    }
  }
}
