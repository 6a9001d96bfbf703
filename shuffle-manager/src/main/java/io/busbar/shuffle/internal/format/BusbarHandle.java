package io.busbar.shuffle.internal.format;

import org.apache.spark.ShuffleDependency;
import org.apache.spark.shuffle.BaseShuffleHandle;
import org.jspecify.annotations.Nullable;

/** Marks a shuffle as Busbar's, and carries what the driver has decided about it. */
public final class BusbarHandle extends BaseShuffleHandle<Object, Object, Object> {
  private static final long serialVersionUID = 1;

  private final boolean durable;
  private final @Nullable RowLayout rows;
  private boolean movable;

  public BusbarHandle(
      int shuffleId,
      ShuffleDependency<Object, Object, Object> dependency,
      boolean durable,
      boolean movable,
      @Nullable RowLayout rows) {
    super(shuffleId, dependency);
    this.durable = durable;
    this.movable = movable;
    this.rows = rows;
  }

  /** Returns whether output must outlive its executor, and so also goes to Spark's own files. */
  public boolean durable() {
    return durable;
  }

  /** Returns whether output may be copied to other executors, and to the storage. */
  public boolean movable() {
    return movable;
  }

  /** For records that refer to other data on their executor. Call it before any task is created. */
  public void keepInPlace() {
    movable = false;
  }

  /**
   * Returns the layout of the records if they are {@code UnsafeRow}s, and null if they need their
   * serializer.
   */
  public @Nullable RowLayout rows() {
    return rows;
  }
}
