package io.busbar.shuffle.internal.read;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.busbar.shuffle.internal.compat.ThreadAllocation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Random;
import java.util.function.IntFunction;
import org.apache.spark.util.MutablePair;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.Product2;
import scala.Tuple2;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

class SortedRunsTest {
  private long charged;

  private static final Comparator<Object> ORDER =
      Comparator.nullsFirst(Comparator.comparing(key -> (Integer) key));
  private static final Comparator<Product2<Object, Object>> BY_KEY =
      Comparator.comparing(Product2::_1, ORDER);

  /** Reuses its pair, as some of Spark's serializers do. */
  private static final class Input extends AbstractIterator<Product2<Object, Object>> {
    private final MutablePair<Object, Object> pair = new MutablePair<>();
    private final int count;
    private final IntFunction<Product2<Object, Object>> records;
    int read;

    Input(int count, IntFunction<Product2<Object, Object>> records) {
      this.count = count;
      this.records = records;
    }

    @Override
    public boolean hasNext() {
      return read < count;
    }

    @Override
    public Product2<Object, Object> next() {
      Product2<Object, Object> record = records.apply(read++);
      return pair.update(record._1(), record._2());
    }
  }

  @Test
  void aStableSortOfTheRunsIsAStableSortOfTheInput() {
    Random random = new Random(1);
    for (int trial = 0; trial < 500; trial++) {
      int keys = 1 + random.nextInt(1 << random.nextInt(12));
      List<Product2<Object, Object>> records = new ArrayList<>();
      for (int i = random.nextInt(1 << random.nextInt(12)); i > 0; i--) {
        int key = random.nextInt(keys);
        records.add(new Tuple2<>(key == 1 ? null : (Object) key, i));
      }
      Input input = new Input(records.size(), records::get);
      List<Product2<Object, Object>> found =
          drain(runs(input, 1 + random.nextInt(6000), random.nextInt(6000)));
      assertEquals(
          records.stream().sorted(BY_KEY).toList(),
          found.stream().sorted(BY_KEY).toList(),
          "trial " + trial);
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 300, 1_000_000})
  void aFirstRunThatIsGrantedItsMemoryIsTheWholeSort(int distinct) {
    Random random = new Random(distinct);
    List<IntFunction<Integer>> shapes =
        List.of(
            i -> random.nextInt(distinct),
            i -> i / distinct,
            i -> -i / distinct,
            i -> i % 97 == 0 ? random.nextInt(distinct) : distinct / 2,
            i -> i % 3 == 0 ? null : Integer.valueOf(i % 1024 % distinct));
    for (IntFunction<Integer> shape : shapes) {
      List<Product2<Object, Object>> records = new ArrayList<>();
      for (int i = 0; i < 102_400; i++) {
        records.add(new Tuple2<>(shape.apply(i), i));
      }
      SortedRuns runs = runs(new Input(records.size(), records::get), 1000, Long.MAX_VALUE);
      assertTrue(charged >= records.size() - 1000, charged + " bytes are charged");

      assertEquals(records.stream().sorted(BY_KEY).toList(), drain(runs));
      assertEquals(0, charged);
      assertThrows(NoSuchElementException.class, runs::next);
    }
  }

  @Test
  void largeObjectsEndARunEarly() {
    Input input = new Input(1000, i -> new Tuple2<>(i, new byte[8 << 20]));
    new SortedRuns(input, ORDER, 16 << 20, allowance(16 << 20), ThreadAllocation.counter().get())
        .next();
    assertTrue(input.read <= 4, input.read + " records are held");
  }

  /** Each record counts as one allocated byte. */
  private SortedRuns runs(Input input, long freeBytes, long grantedBytes) {
    return new SortedRuns(input, ORDER, freeBytes, allowance(grantedBytes), () -> input.read);
  }

  private SortedRuns.Allowance allowance(long limit) {
    return new SortedRuns.Allowance() {
      @Override
      public boolean grow(long bytes) {
        boolean fits = charged + bytes <= limit;
        charged += fits ? bytes : 0;
        return fits;
      }

      @Override
      public void release() {
        charged = 0;
      }
    };
  }

  private static List<Product2<Object, Object>> drain(Iterator<Product2<Object, Object>> records) {
    List<Product2<Object, Object>> all = new ArrayList<>();
    while (records.hasNext()) {
      all.add(records.next());
    }
    return all;
  }
}
