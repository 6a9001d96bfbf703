package io.busbar.sql.internal.filter;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.filter.KeyAccumulator.PartitionKeys;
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

class RuntimeFilterTest {
  private static final long MIB = 1 << 20;

  private static KeySet setOf(long... keyHashes) {
    LongSummaryStatistics bounds = Arrays.stream(keyHashes).summaryStatistics();
    return KeySet.of(
        RoaringBitmap.bitmapOfUnordered(Arrays.stream(keyHashes).mapToInt(KeySet::fold).toArray()),
        bounds.getMin(),
        bounds.getMax());
  }

  /** Splits the hashes between two tasks, with an overlap. */
  private static Optional<RuntimeFilter> filterOf(long[] keyHashes, long limitBytes) {
    return RuntimeFilter.of(
        List.of(
            setOf(Arrays.copyOfRange(keyHashes, 0, keyHashes.length * 2 / 3)),
            setOf(Arrays.copyOfRange(keyHashes, keyHashes.length / 3, keyHashes.length))),
        limitBytes,
        bytes -> true);
  }

  @Property
  void thereIsNoFalseNegative(
      @ForAll long base, @ForAll int[] near, @ForAll short[] nearer, @ForAll long[] anywhere) {
    for (long[] keyHashes :
        List.of(
            anywhere,
            Arrays.stream(near).mapToLong(step -> base + step).toArray(),
            IntStream.range(0, nearer.length).mapToLong(i -> base + nearer[i]).toArray())) {
      RuntimeFilter filter = filterOf(keyHashes, MIB).orElseThrow();
      assertThat(Arrays.stream(keyHashes).allMatch(filter::mightContain)).isTrue();
    }
  }

  @Test
  void consecutiveKeysThatCrossTwoToTheThirtyOneAreAllKept() {
    long[] keys = LongStream.range((1L << 31) - 1000, (1L << 31) + 70_000).toArray();
    RuntimeFilter filter = filterOf(keys, MIB).orElseThrow();
    assertThat(Arrays.stream(keys).filter(filter::mightContain).count()).isEqualTo(keys.length);
  }

  @Test
  void denseKeysGiveABitmap() {
    long base = 5L << 40;
    RuntimeFilter filter =
        filterOf(LongStream.range(0, 50_000).map(i -> base + 7 * i).toArray(), MIB).orElseThrow();
    assertThat(filter.summary().isBitmap()).isTrue();
    assertThat(LongStream.range(base - 1000, base + 400_000).filter(filter::mightContain).count())
        .isEqualTo(50_000);
  }

  @Test
  void sparseKeysGiveFewFalsePositives() {
    RuntimeFilter filter =
        filterOf(LongStream.range(0, 50_000).map(i -> 1000 * i).toArray(), MIB).orElseThrow();
    assertThat(filter.summary().isBitmap()).isFalse();
    assertThat(LongStream.range(0, 50_000).filter(i -> filter.mightContain(1000 * i + 1)).count())
        .isLessThan(500);
  }

  @Test
  void aFilterKeepsToItsLimit() {
    long[] keys = new SplittableRandom(1).longs(10_000).toArray();
    assertThat(filterOf(keys, 16_000).orElseThrow().words()).hasSize(2000);
    assertThat(filterOf(keys, 9000)).isEmpty();
  }

  @Test
  void thereIsAFilterOnlyIfEveryPartitionHasSentItsKeys() {
    var memory = new DriverKeyMemory(MIB);
    assertThat(
            merged(memory, new PartitionKeys(0, setOf(1)), new PartitionKeys(0, setOf(1)))
                .toFilter(2, MIB))
        .isEmpty();
    assertThat(
            merged(memory, new PartitionKeys(0, setOf(1)), new PartitionKeys(1, null))
                .toFilter(2, MIB))
        .isEmpty();
    RuntimeFilter retried =
        merged(
                memory,
                new PartitionKeys(0, setOf(1)),
                new PartitionKeys(1, setOf(2)),
                new PartitionKeys(0, setOf(4)))
            .toFilter(2, MIB)
            .orElseThrow();
    assertThat(LongStream.range(0, 9).filter(retried::mightContain)).containsExactly(1L, 2L, 4L);
    assertThat(memory.acquire(this, MIB)).as("all memory was released").isTrue();
  }

  @Test
  void allQueriesShareOneBoundOnTheDriver() {
    var keys = new PartitionKeys(0, setOf(new SplittableRandom(1).longs(10_000).toArray()));
    var memory = new DriverKeyMemory(keys.keys().bitmap().length * 3L / 2);
    KeyAccumulator first = merged(memory, keys);
    assertThat(merged(memory, keys).toFilter(1, MIB)).isEmpty();
    assertThat(first.toFilter(1, MIB)).isPresent();
    assertThat(merged(memory, keys).toFilter(1, MIB)).isPresent();
  }

  private static KeyAccumulator merged(DriverKeyMemory memory, PartitionKeys... parts) {
    var driver = new KeyAccumulator(MIB, memory);
    for (PartitionKeys part : parts) {
      var task = new KeyAccumulator(MIB, memory);
      task.add(part);
      driver.merge(task);
      assertThat(task.isZero()).as("the task's event holds no keys").isTrue();
    }
    return driver;
  }
}
