package io.busbar.sql.internal.planner.compat;

import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;

/**
 * A synthetic key for Spark's hash exchange, through which a rule chooses each row's partition. It
 * is stateful, and each task has its own copy.
 */
public abstract class PartitioningKey extends BusbarExpression {
  private static final long serialVersionUID = 1;

  @Override
  public final boolean stateful() {
    return true;
  }

  @Override
  public final boolean nullable() {
    return false;
  }

  @Override
  public final DataType dataType() {
    return DataTypes.IntegerType;
  }
}
