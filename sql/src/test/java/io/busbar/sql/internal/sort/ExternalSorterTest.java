package io.busbar.sql.internal.sort;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.sql.internal.key.NormalizedKey;
import io.busbar.sql.internal.memory.SpillableMemory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

class ExternalSorterTest {
  private final NormalizedKey key =
      new NormalizedKey(
          List.of(new NormalizedKey.Column(0, DataTypes.BinaryType, true, false, true)));

  @Test
  void thousandsOfRunsAreMergedInPassesAndStayStable() {
    var context = new TestSorterContext(5000);
    RecordCursor sorted = filled(context, 100_000, 10).sorted();
    assertSorted(sorted, 100_000);
    assertThat(context.spills).isGreaterThan(1000);
    assertThat(context.mostOpenFiles).isBetween(2, 128);
    context.assertHoldsNothing();
  }

  @Test
  void keysThatAreEqualForMegabytesAndRowsLargerThanAllMemoryAreSorted() {
    for (long limitBytes : new long[] {1 << 20, 1 << 30}) {
      var context = new TestSorterContext(limitBytes);
      assertSorted(filled(context, 30, 2 << 20).sorted(), 30);
      context.assertHoldsNothing();
    }
  }

  @Test
  void aSorterSpillsWhenSparkHasNoMoreMemory() {
    var context = new TestSorterContext(4 << 20, Long.MAX_VALUE);
    assertSorted(filled(context, 200_000, 10).sorted(), 200_000);
    assertThat(context.spills).isBetween(4, 10);
    context.assertHoldsNothing();
  }

  @Test
  void anotherOperatorGetsTheMemoryWhileRowsAreInsertedAndWhileTheyAreRead() {
    var context = new TestSorterContext(16 << 20, Long.MAX_VALUE);
    ExternalSorter sorter = filled(context, 50_000, 10);
    takeAllMemory(context);
    IntStream.range(50_000, 100_000).forEach(id -> insert(sorter, id, 10));
    RecordCursor sorted = sorter.sorted();
    var interrupted =
        new RecordCursor() {
          int read;

          @Override
          public boolean next() {
            boolean found = sorted.next();
            moveTo(sorted);
            if (++read == 777) {
              takeAllMemory(context); // The current row must survive this.
            }
            return found;
          }
        };
    assertSorted(interrupted, 100_000);
    assertThat(context.spills).isEqualTo(2);
    context.assertHoldsNothing();
  }

  @Test
  void aSpillThatIsCutShortIsAnErrorAndNotFewerRows() {
    var context = new TestSorterContext(100_000);
    ExternalSorter sorter = filled(context, 5000, 10);
    context.files.values().iterator().next().reset();
    assertThatThrownBy(() -> assertSorted(sorter.sorted(), 5000)).hasMessageContaining("cut short");
    sorter.close();
    context.assertHoldsNothing();
  }

  @Test
  void aKilledTaskStopsReading() {
    var context = new TestSorterContext(100_000);
    ExternalSorter sorter = filled(context, 5000, 10);
    RecordCursor sorted = sorter.sorted();
    context.killed = true;
    assertThatThrownBy(() -> assertSorted(sorted, 5000))
        .isInstanceOf(org.apache.spark.TaskKilledException.class);
    sorter.close();
    assertThat(sorted.next()).isFalse();
    context.assertHoldsNothing();
  }

  private static void takeAllMemory(TestSorterContext context) {
    SpillableMemory other = context.newMemory();
    assertThat(other.acquire(16 << 20)).isTrue();
    other.releaseAll();
  }

  private ExternalSorter filled(TestSorterContext context, int rows, int keyBytes) {
    var sorter = new ExternalSorter(context, false);
    IntStream.range(0, rows).forEach(id -> insert(sorter, id, keyBytes));
    return sorter;
  }

  /** Keys differ only in their last byte. */
  private void insert(ExternalSorter sorter, int id, int keyBytes) {
    byte[] value = new byte[keyBytes];
    Arrays.fill(value, (byte) 'a');
    value[keyBytes - 1] = (byte) rankOf(id);
    var writer = new UnsafeRowWriter(2);
    writer.resetRowWriter();
    writer.write(0, value);
    writer.write(1, id);
    key.encode(writer.getRow());
    sorter.insert(key, writer.getRow());
  }

  private static int rankOf(int id) {
    return id * 7 % 11;
  }

  private static void assertSorted(RecordCursor sorted, int rows) {
    var row = new UnsafeRow(2);
    List<Integer> ids = new ArrayList<>();
    while (sorted.next()) {
      ids.add(sorted.row(row).getInt(1));
    }
    assertThat(
            ids.equals(
                IntStream.range(0, rows)
                    .boxed()
                    .sorted(Comparator.comparing(ExternalSorterTest::rankOf))
                    .toList()))
        .as("sorted and stable")
        .isTrue();
  }
}
