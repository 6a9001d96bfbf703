package io.busbar.sql.internal.rules.filter;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.rules.filter.KeyAccumulator.Part;
import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Optional;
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
    LongSummaryStatistics bounds = Arrays.stream(codes).summaryStatistics();
    return KeySet.of(
        RoaringBitmap.bitmapOfUnordered(Arrays.stream(codes).mapToInt(KeySet::fold).toArray()),
        bounds.getMin(),
        bounds.getMax());
  }

  /** Gives the codes to two tasks, which overlap. */
  private static Optional<KeyFilter> filterOf(long[] codes, long limitBytes) {
    return KeyFilter.of(
        List.of(
            setOf(Arrays.copyOfRange(codes, 0, codes.length * 2 / 3)),
            setOf(Arrays.copyOfRange(codes, codes.length / 3, codes.length))),
        limitBytes,
        bytes -> true);
  }

  @Property
  void noKeyIsEverDenied(
      @ForAll long base, @ForAll int[] near, @ForAll short[] nearer, @ForAll long[] anywhere) {
    for (long[] codes :
        List.of(
            anywhere,
            Arrays.stream(near).mapToLong(step -> base + step).toArray(),
            IntStream.range(0, nearer.length).mapToLong(i -> base + nearer[i]).toArray())) {
      KeyFilter filter = filterOf(codes, MIB).orElseThrow();
      assertThat(Arrays.stream(codes).allMatch(filter::mayHold)).isTrue();
    }
  }

  @Test
  void denseKeysGiveAnExactFilter() {
    long base = 5L << 40;
    KeyFilter filter =
        filterOf(LongStream.range(0, 50_000).map(i -> base + 7 * i).toArray(), MIB).orElseThrow();
    assertThat(filter.shape().exact()).isTrue();
    assertThat(LongStream.range(base - 1000, base + 400_000).filter(filter::mayHold).count())
        .isEqualTo(50_000);
  }

  @Test
  void sparseKeysLetFewOthersThrough() {
    KeyFilter filter =
        filterOf(LongStream.range(0, 50_000).map(i -> 1000 * i).toArray(), MIB).orElseThrow();
    assertThat(filter.shape().exact()).isFalse();
    assertThat(LongStream.range(0, 50_000).filter(i -> filter.mayHold(1000 * i + 1)).count())
        .isLessThan(500);
  }

  @Test
  void aFilterKeepsToItsLimit() {
    long[] keys = new SplittableRandom(1).longs(10_000).toArray();
    assertThat(filterOf(keys, 16_000).orElseThrow().words()).hasSize(2000);
    assertThat(filterOf(keys, 9000)).isEmpty();
  }

  @Test
  void keysCountOnlyOnceEveryPartitionHasGivenItsOwn() {
    var memory = new KeyMemory(MIB);
    assertThat(merged(memory, new Part(0, setOf(1)), new Part(0, setOf(1))).toFilter(2, MIB))
        .isEmpty();
    assertThat(merged(memory, new Part(0, setOf(1)), new Part(1, null)).toFilter(2, MIB)).isEmpty();
    KeyFilter retried =
        merged(memory, new Part(0, setOf(1)), new Part(1, setOf(2)), new Part(0, setOf(4)))
            .toFilter(2, MIB)
            .orElseThrow();
    assertThat(LongStream.range(0, 9).filter(retried::mayHold)).containsExactly(1L, 2L, 4L);
    assertThat(memory.acquire(this, MIB)).as("all was given back").isTrue();
  }

  @Test
  void allQueriesShareOneBoundOnTheDriver() {
    var keys = new Part(0, setOf(new SplittableRandom(1).longs(10_000).toArray()));
    var memory = new KeyMemory(keys.keys().bitmap().length * 3L / 2);
    KeyAccumulator first = merged(memory, keys);
    assertThat(merged(memory, keys).toFilter(1, MIB)).isEmpty();
    assertThat(first.toFilter(1, MIB)).isPresent();
    assertThat(merged(memory, keys).toFilter(1, MIB)).isPresent();
  }

  private static KeyAccumulator merged(KeyMemory memory, Part... parts) {
    var driver = new KeyAccumulator(MIB, memory);
    for (Part part : parts) {
      var task = new KeyAccumulator(MIB, memory);
      task.add(part);
      driver.merge(task);
      assertThat(task.isZero()).as("the task's event holds no keys").isTrue();
    }
    return driver;
  }
}
