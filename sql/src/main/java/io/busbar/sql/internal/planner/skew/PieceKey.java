package io.busbar.sql.internal.planner.skew;

import io.busbar.sql.internal.planner.compat.PartitioningKey;
import io.busbar.sql.internal.planner.tree.Exchanges;
import io.busbar.sql.internal.sort.KeyRanges;
import java.util.List;
import java.util.function.ToIntFunction;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.catalyst.expressions.codegen.JavaCode;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/** A synthetic partitioning key that makes Spark's hash exchange send each row to its range. */
public final class PieceKey extends PartitioningKey {
  private static final long serialVersionUID = 1;

  private final KeyRanges ranges;
  private final int pieces;
  private transient int @Nullable [] keys;
  private transient @Nullable ToIntFunction<UnsafeRow> pieceOf;

  public PieceKey(KeyRanges ranges, int pieces) {
    this.ranges = ranges;
    this.pieces = pieces;
  }

  /** Returns the key for a row. Generated code calls this. */
  public int of(InternalRow row) {
    if (keys == null || pieceOf == null) {
      keys = Exchanges.keyOfEach(pieces);
      pieceOf = ranges.finder(TaskContext.getPartitionId());
    }
    return keys[pieceOf.applyAsInt((UnsafeRow) row)];
  }

  @Override
  public Object eval(InternalRow row) {
    return of(row);
  }

  @Override
  public ExprCode doGenCode(CodegenContext ctx, ExprCode result) {
    String call = ctx.addReferenceObj("pieceKey", this, null) + ".of(" + ctx.INPUT_ROW() + ")";
    return ExprCode.forNonNullValue(JavaCode.expression(call, DataTypes.IntegerType));
  }

  @Override
  protected List<Object> arguments() {
    return List.of(ranges, pieces);
  }

  @Override
  public String prettyName() {
    return "busbar_piece";
  }
}
