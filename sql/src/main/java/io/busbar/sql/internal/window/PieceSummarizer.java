package io.busbar.sql.internal.window;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.sort.SortKey;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;

/**
 * Reads one piece of a window, and makes its {@link PieceSummary}. The rows need to be sorted only
 * if a function's state depends on their order.
 */
public final class PieceSummarizer {
  /**
   * The window, over the columns that it reads.
   *
   * @param running each group of functions that has a state
   * @param offsets null if the window has no {@code lag} or {@code lead}
   */
  public record Spec(
      SortKey partitionKey,
      List<RunningWindow.FunctionsFactory> running,
      OffsetWindow.@Nullable Spec offsets)
      implements Serializable {}

  /** The rows so far of the partition with the least or the greatest key. */
  private static final class Extreme {
    private final RunningWindow.Functions[] groups;
    private byte[] partition = {};

    Extreme(Spec spec) {
      groups =
          spec.running.stream()
              .map(RunningWindow.FunctionsFactory::create)
              .toArray(RunningWindow.Functions[]::new);
    }

    int compareTo(NormalizedKey key) {
      return Arrays.compareUnsigned(partition, 0, partition.length, key.bytes(), 0, key.length());
    }

    Extreme restart(NormalizedKey key) {
      partition = Arrays.copyOf(key.bytes(), key.length());
      for (RunningWindow.Functions group : groups) {
        group.startPartition();
      }
      return this;
    }

    void update(UnsafeRow row) {
      for (RunningWindow.Functions group : groups) {
        group.update(row);
      }
    }

    PieceSummary.Edge save() {
      return new PieceSummary.Edge(
          partition, Arrays.stream(groups).map(RunningWindow.Functions::save).toList());
    }
  }

  private final Extreme one;
  private final Extreme other;
  private final int headRows;
  private final int tailRows;
  private final @Nullable UnsafeProjection arguments;
  private final List<OffsetWindow.Neighbor> head = new ArrayList<>();
  private final Deque<OffsetWindow.Neighbor> tail = new ArrayDeque<>();
  private @Nullable Extreme first;
  private Extreme last;

  private PieceSummarizer(Spec spec) {
    one = new Extreme(spec);
    other = new Extreme(spec);
    last = one;
    headRows = spec.offsets == null ? 0 : spec.offsets.rowsAfter();
    tailRows = spec.offsets == null ? 0 : spec.offsets.rowsBefore();
    arguments = spec.offsets == null ? null : spec.offsets.arguments().create();
  }

  /** Returns the encoded summary, or nothing for an empty piece. */
  public static Optional<byte[]> summarize(Spec spec, int piece, Iterator<InternalRow> rows) {
    var summarizer = new PieceSummarizer(spec);
    UnaryOperator<UnsafeRow> keyColumns = spec.partitionKey.newReader();
    var key = new NormalizedKey(spec.partitionKey.columns());
    while (rows.hasNext()) {
      var row = (UnsafeRow) rows.next();
      key.encode(keyColumns.apply(row));
      summarizer.add(key, row);
    }
    return Optional.ofNullable(summarizer.first)
        .map(
            first ->
                new PieceSummary(
                        piece,
                        first.save(),
                        summarizer.last.save(),
                        summarizer.head,
                        List.copyOf(summarizer.tail))
                    .encode());
  }

  private void add(NormalizedKey key, UnsafeRow row) {
    if (first == null) {
      first = last.restart(key);
    }
    int order = last.compareTo(key);
    if (order < 0) {
      last = besides(first).restart(key);
    } else if (order > 0 && first.compareTo(key) > 0) {
      first = besides(last).restart(key);
    }
    if (order <= 0) {
      last.update(row);
    } else if (first.compareTo(key) == 0) {
      first.update(row);
    }
    if (arguments != null) {
      keep(new OffsetWindow.Neighbor(last.partition, arguments.apply(row).copy().getBytes()));
    }
  }

  private Extreme besides(Extreme taken) {
    return taken == one ? other : one;
  }

  private void keep(OffsetWindow.Neighbor row) {
    if (head.size() < headRows) {
      head.add(row);
    }
    tail.add(row);
    if (tail.size() > tailRows) {
      tail.remove();
    }
  }
}
