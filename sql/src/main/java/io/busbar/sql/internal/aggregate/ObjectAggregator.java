package io.busbar.sql.internal.aggregate;

import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.rows.RowSource;
import io.busbar.sql.internal.sort.ExternalSorter;
import io.busbar.sql.internal.sort.OperatorFactory;
import io.busbar.sql.internal.sort.SortKey;
import io.busbar.sql.internal.sort.SorterContext;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.jspecify.annotations.Nullable;

/**
 * Aggregates with buffers that are objects, such as those of {@code collect_list}.
 *
 * <p>The heap that such a buffer takes is unknown, so few may exist at a time. Spark hashes rows
 * until it has 128 groups, sorts the remaining rows, and merges each hashed buffer into its group
 * <i>after</i> that group's sorted rows. This decides the order in a list, so Busbar does exactly
 * the same. It gains by its sorter, and by using one buffer for all the sorted groups.
 */
public final class ObjectAggregator implements RowOperator {
  /** The aggregate functions of one task. */
  public interface Functions {
    InternalRow newBuffer();

    void reset(InternalRow buffer);

    /** Returns a reused row. */
    UnsafeRow groupingKey(UnsafeRow row);

    void update(InternalRow buffer, UnsafeRow row);

    /** Returns a copy of a buffer in the form that {@link #merge} takes. The buffer is spent. */
    UnsafeRow serialize(InternalRow buffer);

    void merge(InternalRow buffer, UnsafeRow serialized);

    /** Returns a reused row. The buffer is spent. */
    UnsafeRow output(UnsafeRow groupingKey, InternalRow buffer);
  }

  /** Creates the functions in a task. */
  public interface FunctionsFactory extends Serializable {
    Functions create();
  }

  /** The columns of {@code key} refer to {@link Functions#groupingKey}. */
  public record Factory(
      SortKey key, int inputColumns, FunctionsFactory functions, int maxHashedGroups)
      implements OperatorFactory {
    @Override
    public RowOperator create(SorterContext context) {
      return new ObjectAggregator(this, context);
    }
  }

  private record HashedGroup(byte[] sortKey, UnsafeRow groupingKey, UnsafeRow buffer) {}

  private final Factory spec;
  private final Functions functions;
  private final NormalizedKey key;
  private final ExternalSorter sorter;
  private final GroupTable closedTable;
  private final Map<UnsafeRow, InternalRow> hashed = new LinkedHashMap<>();

  /** The hashed groups by their keys, once the sorting has begun. */
  private final ArrayDeque<HashedGroup> serialized = new ArrayDeque<>();

  private ObjectAggregator(Factory spec, SorterContext context) {
    this.spec = spec;
    functions = spec.functions.create();
    key = new NormalizedKey(spec.key.columns());
    sorter = new ExternalSorter(context, spec.key.nullsDisplace());
    closedTable = new GroupTable(sorter, key, false);
  }

  @Override
  public @Nullable RowSource add(UnsafeRow row) {
    if (hashed.size() >= Math.max(1, spec.maxHashedGroups)) {
      serializeHashedGroups();
    }
    UnsafeRow groupingKey = functions.groupingKey(row);
    if (serialized.isEmpty()) {
      InternalRow buffer = hashed.get(groupingKey);
      if (buffer == null) {
        buffer = functions.newBuffer();
        hashed.put(groupingKey.copy(), buffer);
      }
      functions.update(buffer, row);
    } else {
      key.encode(groupingKey);
      closedTable.endKey(key.length());
      sorter.insert(key, row);
    }
    return null;
  }

  @Override
  public RowSource finish() {
    if (!serialized.isEmpty()) {
      return new SortedGroups(new GroupCursor(sorter.sorted()));
    }
    sorter.close();
    var groups = hashed.entrySet().iterator();
    return () -> {
      if (!groups.hasNext()) {
        return null;
      }
      Map.Entry<UnsafeRow, InternalRow> group = groups.next();
      UnsafeRow output = functions.output(group.getKey(), group.getValue());
      groups.remove();
      return output;
    };
  }

  private void serializeHashedGroups() {
    List<HashedGroup> groups = new ArrayList<>();
    hashed.forEach(
        (groupingKey, buffer) -> {
          key.encode(groupingKey);
          groups.add(
              new HashedGroup(
                  Arrays.copyOf(key.bytes(), key.length()),
                  groupingKey,
                  functions.serialize(buffer)));
        });
    hashed.clear();
    groups.sort(Comparator.comparing(HashedGroup::sortKey, Arrays::compareUnsigned));
    serialized.addAll(groups);
  }

  /** Merges the sorted rows with the hashed groups. */
  private final class SortedGroups implements RowSource {
    private final GroupCursor cursor;
    private final UnsafeRow input = new UnsafeRow(spec.inputColumns);
    private final InternalRow buffer = functions.newBuffer();
    private boolean hasMore;

    SortedGroups(GroupCursor cursor) {
      this.cursor = cursor;
      hasMore = cursor.next();
    }

    @Override
    public @Nullable UnsafeRow next() {
      HashedGroup early = serialized.peek();
      if (!hasMore && early == null) {
        return null;
      }
      int order = early == null ? -1 : hasMore ? cursor.compareGroupWith(early.sortKey) : 1;
      functions.reset(buffer);
      UnsafeRow groupingKey =
          order <= 0 ? functions.groupingKey(cursor.row(input)) : requireNonNull(early).groupingKey;
      if (order <= 0) {
        do {
          functions.update(buffer, cursor.row(input));
          hasMore = cursor.next();
        } while (hasMore && !cursor.startsGroup());
      }
      if (order >= 0) {
        functions.merge(buffer, serialized.remove().buffer);
      }
      return functions.output(groupingKey, buffer);
    }
  }
}
