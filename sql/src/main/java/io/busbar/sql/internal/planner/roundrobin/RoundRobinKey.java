package io.busbar.sql.internal.planner.roundrobin;

import io.busbar.sql.internal.planner.compat.PartitioningKey;
import io.busbar.sql.internal.planner.tree.Exchanges;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.expressions.codegen.JavaCode;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.util.random.XORShiftRandom;
import org.jspecify.annotations.Nullable;

/**
 * A synthetic partitioning key whose successive values hash to each partition in turn. It makes
 * Spark's hash exchange distribute rows round-robin.
 */
public final class RoundRobinKey extends PartitioningKey {
  private static final long serialVersionUID = 1;

  private final int partitions;
  private transient int @Nullable [] keys;
  private transient int position;

  public RoundRobinKey(int partitions) {
    this.partitions = partitions;
  }

  /** Returns the key for the next row. Generated code calls this. */
  public int next() {
    if (keys == null) {
      keys = Exchanges.keyOfEach(partitions);
      // Start where Spark's round robin starts, so that each partition gets as many rows.
      position = new XORShiftRandom(TaskContext.getPartitionId()).nextInt(partitions);
    }
    position = position + 1 == partitions ? 0 : position + 1;
    return keys[position];
  }

  @Override
  public Object eval(InternalRow row) {
    return next();
  }

  @Override
  public ExprCode doGenCode(CodegenContext ctx, ExprCode result) {
    String call = ctx.addReferenceObj("roundRobinKey", this, null) + ".next()";
    return ExprCode.forNonNullValue(JavaCode.expression(call, DataTypes.IntegerType));
  }

  @Override
  protected List<Object> arguments() {
    return List.of(partitions);
  }

  @Override
  public String prettyName() {
    return "busbar_next_partition";
  }
}
