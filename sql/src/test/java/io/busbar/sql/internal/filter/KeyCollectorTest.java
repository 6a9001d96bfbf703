package io.busbar.sql.internal.filter;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.sql.internal.filter.KeyAccumulator.PartitionKeys;
import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.memory.TaskMemoryFixture;
import io.busbar.sql.internal.memory.TaskMemoryReservation;
import java.util.Arrays;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.types.DataTypes;
import org.junit.jupiter.api.Test;

/**
 * Follows keys from the rows of tasks, through the driver's accumulator, to a filter and its probe.
 */
class KeyCollectorTest {
  private static final long MIB = 1 << 20;

  /**
   * One task's keys: runs of even steps. They often begin just before a point where a {@code long}
   * or a folded hash wraps around, and may be longer than the collector's first batch.
   */
  @Provide
  Arbitrary<List<long[]>> tasks() {
    Arbitrary<Long> starts =
        Arbitraries.oneOf(
            Arbitraries.of(0L, 1L << 31, -(1L << 31), 1L << 32, Long.MIN_VALUE)
                .map(edge -> edge - 3),
            Arbitraries.longs());
    Arbitrary<long[]> runs =
        Combinators.combine(
                starts,
                Arbitraries.of(0L, 1L, 63L, 100_003L, 1L << 32, 0x1234_5678_9ABC_DEFL),
                Arbitraries.of(1, 7, 1024, 3000))
            .as(
                (start, step, count) ->
                    LongStream.range(0, count).map(i -> start + i * step).toArray());
    return runs.list()
        .ofMaxSize(2)
        .map(all -> all.stream().flatMapToLong(Arrays::stream).toArray())
        .list()
        .ofMinSize(1)
        .ofMaxSize(3);
  }

  @Property(tries = 150)
  void aFilterHasTheKeysOfAllTasksAndNothingOutsideTheirRange(@ForAll("tasks") List<long[]> tasks) {
    RuntimeFilter filter = filterOf(tasks, MIB, 64 * MIB, MIB).orElseThrow();
    assertThat(keysOf(tasks).filter(key -> !filter.mightContain(key)).count()).isZero();
    LongSummaryStatistics range = keysOf(tasks).summaryStatistics();
    assertThat(
            LongStream.of(range.getMin() - 1, range.getMax() + 1, 0)
                .filter(key -> key < range.getMin() || key > range.getMax())
                .noneMatch(filter::mightContain))
        .isTrue();
  }

  @Property(tries = 200)
  void underTightLimitsThereIsACompleteFilterOrNone(
      @ForAll("tasks") List<long[]> tasks,
      @ForAll @IntRange(min = 8, max = 20) int setLimitLog2,
      @ForAll @IntRange(min = 14, max = 24) int taskMemoryLog2,
      @ForAll @IntRange(min = 3, max = 16) int filterLimitLog2) {
    filterOf(tasks, 1L << setLimitLog2, 1L << taskMemoryLog2, 1L << filterLimitLog2)
        .ifPresent(
            filter -> {
              assertThat(keysOf(tasks).filter(key -> !filter.mightContain(key)).count()).isZero();
              assertThat((long) filter.words().length * Long.BYTES)
                  .isLessThanOrEqualTo(1L << filterLimitLog2);
            });
  }

  @Test
  void oneTaskOverItsLimitOrItsMemoryMeansNoFilter() {
    List<long[]> tasks = List.of(new long[] {1}, new SplittableRandom(1).longs(5000).toArray());
    assertThat(filterOf(tasks, MIB, 64 * MIB, MIB)).isPresent();
    assertThat(filterOf(tasks, 1000, 64 * MIB, MIB)).isEmpty();
    assertThat(filterOf(tasks, MIB, 1000, MIB)).isEmpty();
  }

  @Test
  void aRetryMayRepeatKeysButNotAddOne() {
    var validator = new RetryKeyValidator(reader(), filterOfKeys(1, 3), "[id]");
    validator.onRow(rowOf(3L));
    validator.onRow(rowOf(null));
    assertThatThrownBy(() -> validator.onRow(rowOf(2L)))
        .hasMessageContaining("A retried task found a value of [id]");
  }

  @Property
  void aProbeThatDropsNothingBacksOffOnlyIfItMay(@ForAll boolean mayBypass) {
    var dropped = new SQLMetric("sum", 0);
    var unchecked = new SQLMetric("sum", 0);
    var probe = new RuntimeFilterProbe(filterOfKeys(1, 3), mayBypass, dropped, unchecked);
    // A sample, a bypass of the same length, a second sample, and a bypass three times as long.
    assertThat(passing(probe, 1, 6 * 4096)).isEqualTo(6 * 4096);
    assertThat(unchecked.value()).isEqualTo(mayBypass ? 4 * 4096 : 0);

    assertThat(passing(probe, 2, 20_000)).as("it resumes when the input changes").isZero();
    assertThat(dropped.value()).isEqualTo(20_000);
  }

  private static long passing(RuntimeFilterProbe probe, long key, int rows) {
    return IntStream.range(0, rows)
        .filter(row -> probe.bypassesNextRow() || probe.passes(false, key))
        .count();
  }

  private static RuntimeFilter filterOfKeys(long... keys) {
    return filterOf(List.of(keys), MIB, 64 * MIB, MIB).orElseThrow();
  }

  /** Each task also sees a null key. */
  private static Optional<RuntimeFilter> filterOf(
      List<long[]> tasks, long setLimitBytes, long taskMemoryBytes, long filterLimitBytes) {
    var driverMemory = new DriverKeyMemory(16 * MIB);
    var onDriver = new KeyAccumulator(16 * MIB, driverMemory);
    for (int i = 0; i < tasks.size(); i++) {
      int partition = i;
      var inTask = new KeyAccumulator(16 * MIB, driverMemory);
      TaskMemoryReservation memory = TaskMemoryFixture.limitedTo(taskMemoryBytes);
      var collector =
          new KeyCollector(
              reader(),
              memory,
              setLimitBytes,
              keys -> inTask.add(new PartitionKeys(partition, keys)));
      collector.onRow(rowOf(null));
      Arrays.stream(tasks.get(i)).forEach(key -> collector.onRow(rowOf(key)));
      collector.onEnd();
      assertThat(memory.heldBytes()).isZero();
      onDriver.merge(inTask);
    }
    return onDriver.toFilter(tasks.size(), filterLimitBytes);
  }

  private static LongStream keysOf(List<long[]> tasks) {
    return tasks.stream().flatMapToLong(Arrays::stream);
  }

  private static KeyHashReader reader() {
    return new KeyHashReader(new BoundReference(0, DataTypes.LongType, true));
  }

  private static InternalRow rowOf(Long key) {
    return new GenericInternalRow(new Object[] {key});
  }
}
