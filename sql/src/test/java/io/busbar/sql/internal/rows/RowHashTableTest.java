package io.busbar.sql.internal.rows;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.TaskMemoryFixture;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.codegen.UnsafeRowWriter;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

/** Compares the row store with a list, and the hash table with a map of lists. */
class RowHashTableTest {
  /** The id tells rows with equal keys apart. The key may be null. */
  record Entry(Long key, int id, int payloadBytes) {
    UnsafeRow toRow() {
      var writer = new UnsafeRowWriter(3);
      writer.resetRowWriter();
      if (key == null) {
        writer.setNullAt(0);
      } else {
        writer.write(0, key.longValue());
      }
      writer.write(1, id);
      writer.write(2, payload());
      return writer.getRow();
    }

    static Entry of(UnsafeRow row) {
      byte[] payload = row.getBinary(2);
      var entry = new Entry(row.isNullAt(0) ? null : row.getLong(0), row.getInt(1), payload.length);
      assertThat(Arrays.equals(payload, entry.payload()))
          .as("the payload of %s is intact", entry)
          .isTrue();
      return entry;
    }

    private byte[] payload() {
      byte[] payload = new byte[payloadBytes];
      Arrays.fill(payload, (byte) (id | 1));
      return payload;
    }
  }

  /**
   * Mixes keys that repeat with keys from the whole range. The key 0 is also what a free slot
   * holds.
   */
  @Provide
  Arbitrary<Long> keys() {
    return Arbitraries.oneOf(Arbitraries.longs().between(-4, 4), Arbitraries.longs());
  }

  /** Most rows are small, some fill a page in a few steps, and a few are larger than a page. */
  @Provide
  Arbitrary<List<Entry>> entries() {
    Arbitrary<Integer> sizes =
        Arbitraries.integers()
            .between(0, 199)
            .map(n -> n == 137 ? 300_000 : n % 10 == 7 ? 40 * n : n);
    return Combinators.combine(keys().injectNull(0.1), Arbitraries.integers(), sizes)
        .as(Entry::new)
        .list()
        .ofMaxSize(150)
        .uniqueElements();
  }

  @Property(tries = 100)
  void theStoreReturnsItsRowsInOrderAndReleasesItsPages(@ForAll("entries") List<Entry> entries) {
    TaskMemoryReservation memory = TaskMemoryFixture.ample();
    RowStore store = storeOf(entries, memory);
    assertThat(store.count()).isEqualTo(entries.size());
    assertThat(memory.heldBytes()).isGreaterThanOrEqualTo(store.bytes());
    assertThat(contentsOf(store)).isEqualTo(entries);

    List<Entry> drained = new ArrayList<>();
    for (long address = store.first(); address != 0; ) {
      UnsafeRow row = store.rowAt(address);
      address = store.afterAndRelease(address);
      drained.add(Entry.of(row));
    }
    assertThat(drained).isEqualTo(entries);
    assertThat(memory.heldBytes()).isZero();
  }

  @Property(tries = 100)
  void aRowWithoutMemoryIsRefusedAndChangesNothing(
      @ForAll("entries") List<Entry> entries, @ForAll @IntRange(max = 100_000) int limitBytes) {
    TaskMemoryReservation memory = TaskMemoryFixture.limitedTo(limitBytes);
    var store = new RowStore(3, memory);
    List<Entry> accepted = entries.stream().filter(entry -> store.append(entry.toRow())).toList();
    assertThat(contentsOf(store)).isEqualTo(accepted);
    assertThat(memory.heldBytes()).isBetween(store.bytes(), (long) limitBytes);
  }

  @Property(tries = 200)
  void searchesMarksAndRemovalsAgreeWithAMapOfLists(
      @ForAll("entries") List<Entry> entries,
      @ForAll("keys") long otherKey,
      @ForAll Random random) {
    TaskMemoryReservation memory = TaskMemoryFixture.ample();
    RowStore store = storeOf(entries, memory);
    RowHashTable table = requireNonNull(tableOf(store, memory));
    Map<Long, List<Entry>> model = new HashMap<>();
    model.put(otherKey, new ArrayList<>());
    entries.stream()
        .filter(entry -> entry.key != null)
        .forEach(entry -> model.computeIfAbsent(entry.key, key -> new ArrayList<>()).add(entry));
    Set<Entry> marked = new HashSet<>();

    for (int pass = 0; pass < 4; pass++) {
      model.forEach(
          (key, rows) -> {
            table.seek(key);
            for (var expected = rows.iterator(); expected.hasNext(); ) {
              Entry entry = expected.next();
              assertThat(table.next()).isTrue();
              assertThat(Entry.of(table.row())).isEqualTo(entry);
              if (random.nextInt(4) == 0) {
                table.markMatched();
                marked.add(entry);
              }
              if (random.nextInt(3) == 0) {
                table.removeRow();
                expected.remove();
              }
            }
            assertThat(table.next()).isFalse();
          });
    }

    assertThat(contentsOf(store)).isEqualTo(entries);
    assertThat(addressesOf(store).mapToObj(store::isMarked).toList())
        .isEqualTo(entries.stream().map(marked::contains).toList());
    table.free();
    assertThat(memory.heldBytes()).isZero();
  }

  @Test
  void aNullKeyEndsAnUnfinishedSearch() {
    TaskMemoryReservation memory = TaskMemoryFixture.ample();
    RowHashTable table =
        requireNonNull(tableOf(storeOf(List.of(new Entry(7L, 0, 0)), memory), memory));
    table.seek(7);
    table.seekNothing();
    assertThat(table.next()).isFalse();
  }

  @Test
  void thereIsNoTableWithoutMemoryForItsSlots() {
    RowStore store = storeOf(List.of(new Entry(7L, 0, 0)), TaskMemoryFixture.ample());
    assertThat(tableOf(store, TaskMemoryFixture.limitedTo(0))).isNull();
  }

  private static RowStore storeOf(List<Entry> entries, TaskMemoryReservation memory) {
    var store = new RowStore(3, memory);
    entries.forEach(entry -> assertThat(store.append(entry.toRow())).isTrue());
    return store;
  }

  private static RowHashTable tableOf(RowStore store, TaskMemoryReservation memory) {
    return RowHashTable.build(
        store, new KeyHashReader(new BoundReference(0, DataTypes.LongType, true)), memory);
  }

  private static LongStream addressesOf(RowStore store) {
    return LongStream.iterate(store.first(), address -> address != 0, store::after);
  }

  private static List<Entry> contentsOf(RowStore store) {
    return addressesOf(store).mapToObj(address -> Entry.of(store.rowAt(address))).toList();
  }
}
