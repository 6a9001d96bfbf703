package io.busbar.sql.internal.broadcast;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.physical.BroadcastMode;
import org.apache.spark.sql.execution.joins.HashedRelation;
import org.apache.spark.util.KeyLock;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.collection.Iterator;

/**
 * What the driver broadcasts in place of a hash table. The first task on each executor {@link #load
 * builds} the table into it. Spark counts it as having the table's size, and so accounts for and
 * evicts the table as it does any broadcast.
 */
public final class DeferredRelation implements HashedRelation, Serializable {
  private static final long serialVersionUID = 1;

  private static final KeyLock<Long> BUILDS = new KeyLock<>();

  /** On the driver: where the keys for dynamic partition pruning come from, by id. */
  private static final Map<Long, WeakReference<Supplier<Iterator<InternalRow>>>> KEYS =
      new ConcurrentHashMap<>();

  private final long id;
  private final long bytes;
  private final boolean hasUniqueKeys;
  private transient volatile @Nullable HashedRelation table;

  // In a task's read-only copy.
  private final transient @Nullable DeferredRelation original;
  private transient @Nullable HashedRelation copy;

  /** The caller must keep {@code keys} reachable for as long as the broadcast may be read. */
  public static DeferredRelation of(
      long id, long bytes, boolean hasUniqueKeys, Supplier<Iterator<InternalRow>> keys) {
    KEYS.values().removeIf(source -> source.get() == null);
    KEYS.put(id, new WeakReference<>(keys));
    return new DeferredRelation(id, bytes, hasUniqueKeys, null);
  }

  private DeferredRelation(
      long id, long bytes, boolean hasUniqueKeys, @Nullable DeferredRelation original) {
    this.id = id;
    this.bytes = bytes;
    this.hasUniqueKeys = hasUniqueKeys;
    this.original = original;
  }

  /**
   * Builds the table, unless this executor has it. Other tasks wait, and take over if that fails.
   */
  public void load(BroadcastPieces pieces, BroadcastMode mode, long rows, TaskContext task) {
    if (table == null) {
      BUILDS.withLock(id, () -> table == null ? build(pieces, mode, rows, task) : table);
    }
  }

  private HashedRelation build(
      BroadcastPieces pieces, BroadcastMode mode, long rows, TaskContext task) {
    var built = (HashedRelation) mode.transform(pieces.read(task), Option.apply(rows));
    if (hasUniqueKeys && !built.keyIsUnique()) {
      throw new IllegalStateException(
          "A part of a broadcast was computed again, and now has other keys. Its input must not"
              + " change while the query runs.");
    }
    table = built;
    return built;
  }

  private HashedRelation table() {
    if (copy == null) {
      copy =
          requireNonNull(
                  requireNonNull(original).table,
                  "An operator that Busbar does not know reads a broadcast. Set"
                      + " spark.busbar.sql.broadcast.enabled=false.")
              .asReadOnlyCopy();
    }
    return copy;
  }

  /**
   * Generated code takes the copy for an instance of this class. It asks for one in every task of a
   * union, even in those of another branch, so the table need not exist before the first lookup.
   */
  @Override
  public DeferredRelation asReadOnlyCopy() {
    return new DeferredRelation(id, bytes, hasUniqueKeys, original == null ? this : original);
  }

  @Override
  public Iterator<InternalRow> get(InternalRow key) {
    return table().get(key);
  }

  @Override
  public Iterator<InternalRow> get(long key) {
    return table().get(key);
  }

  @Override
  public InternalRow getValue(InternalRow key) {
    return table().getValue(key);
  }

  @Override
  public InternalRow getValue(long key) {
    return table().getValue(key);
  }

  @Override
  public boolean keyIsUnique() {
    return hasUniqueKeys;
  }

  /**
   * On the driver: runs a job that collects the distinct keys, with a column for each of the
   * join's.
   */
  @Override
  public Iterator<InternalRow> keys() {
    return requireNonNull(requireNonNull(KEYS.get(id)).get()).get();
  }

  @Override
  public long estimatedSize() {
    return bytes;
  }

  @Override
  public void close() {
    // The table is on the heap, and other tasks may still read it.
  }
}
