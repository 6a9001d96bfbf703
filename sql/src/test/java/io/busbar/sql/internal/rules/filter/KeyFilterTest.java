package io.busbar.sql.internal.rules.filter;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.roaringbitmap.RoaringBitmap;

class KeyFilterTest {
  private static final long MIB = 1 << 20;

  private static KeySet setOf(long... codes) {
    var keys = new KeySet();
    for (int from = 0; from < codes.length; from += 1000) {
      long[] part = Arrays.copyOfRange(codes, from, Math.min(codes.length, from + 1000));
      LongSummaryStatistics bounds = Arrays.stream(part).summaryStatistics();
      keys.add(
          RoaringBitmap.bitmapOfUnordered(Arrays.stream(part).mapToInt(KeySet::fold).toArray()),
          bounds.getMin(),
          bounds.getMax());
    }
    return keys;
  }

  @Property
  void noKeyIsEverDenied(
      @ForAll long base, @ForAll int[] near, @ForAll short[] nearer, @ForAll long[] anywhere) {
    for (long[] codes :
        List.of(
            anywhere,
            Arrays.stream(near).mapToLong(step -> base + step).toArray(),
            IntStream.range(0, nearer.length).mapToLong(i -> base + nearer[i]).toArray())) {
      KeyFilter filter = KeyFilter.of(setOf(codes), MIB).orElseThrow();
      assertThat(Arrays.stream(codes).allMatch(filter::mayHold)).isTrue();
    }
  }

  @Test
  void denseKeysGiveAnExactFilter() {
    long base = 5L << 40;
    KeyFilter filter =
        KeyFilter.of(setOf(LongStream.range(0, 50_000).map(i -> base + 7 * i).toArray()), MIB)
            .orElseThrow();
    assertThat(filter.shape().exact()).isTrue();
    assertThat(LongStream.range(base - 1000, base + 400_000).filter(filter::mayHold).count())
        .isEqualTo(50_000);
  }

  @Test
  void sparseKeysLetFewOthersThrough() {
    KeyFilter filter =
        KeyFilter.of(setOf(LongStream.range(0, 50_000).map(i -> 1000 * i).toArray()), MIB)
            .orElseThrow();
    assertThat(filter.shape().exact()).isFalse();
    assertThat(LongStream.range(0, 50_000).filter(i -> filter.mayHold(1000 * i + 1)).count())
        .isLessThan(500);
  }

  @Test
  void aFilterKeepsToItsLimit() {
    KeySet keys = setOf(new SplittableRandom(1).longs(10_000).toArray());
    assertThat(KeyFilter.of(keys, 16_000).orElseThrow().words()).hasSize(2000);
    assertThat(KeyFilter.of(keys, 9000)).isEmpty();
  }

  @Test
  void keysCountOnlyOnceEveryPartitionHasGivenItsOwn() {
    assertThat(
            merged(new KeyAccumulator.Part(0, setOf(1)), new KeyAccumulator.Part(0, setOf(1)))
                .take(2))
        .isEmpty();
    assertThat(
            merged(new KeyAccumulator.Part(0, setOf(1)), new KeyAccumulator.Part(1, null)).take(2))
        .isEmpty();
    KeyAccumulator retried =
        merged(
            new KeyAccumulator.Part(0, setOf(1)),
            new KeyAccumulator.Part(1, setOf(2)),
            new KeyAccumulator.Part(0, setOf(3)));
    assertThat(retried.take(2).orElseThrow().folded().toArray()).containsExactly(1, 2, 3);
  }

  private static KeyAccumulator merged(KeyAccumulator.Part... parts) {
    var driver = new KeyAccumulator(MIB);
    for (KeyAccumulator.Part part : parts) {
      var task = new KeyAccumulator(MIB);
      task.add(part);
      driver.merge(task);
    }
    return driver;
  }
}
