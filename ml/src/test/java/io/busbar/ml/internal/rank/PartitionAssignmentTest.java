package io.busbar.ml.internal.rank;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SplittableRandom;
import java.util.stream.LongStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class PartitionAssignmentTest {
  @Property(tries = 200, seed = "1")
  void everyPartitionWithRowsHasOneRankAndNoRankHasMuchMoreThanItsShare(@ForAll long seed) {
    var random = new SplittableRandom(seed);
    long[] sizes = random.longs(random.nextInt(1, 60), 0, 9).toArray();
    int[] holders = random.ints(sizes.length, PartitionAssignment.NONE, 4).toArray();
    int[] executors = random.ints(random.nextInt(1, 9), 0, 4).toArray();

    int[] owners = PartitionAssignment.assign(sizes, holders, executors);

    long[] loads = new long[executors.length];
    for (int partition = 0; partition < sizes.length; partition++) {
      assertThat(owners[partition] == PartitionAssignment.NONE).isEqualTo(sizes[partition] == 0);
      loads[Math.max(0, owners[partition])] += sizes[partition];
    }
    assertThat(LongStream.of(loads).max().orElseThrow())
        .isLessThanOrEqualTo(
            LongStream.of(sizes).sum() / executors.length
                + LongStream.of(sizes).max().orElseThrow());
  }

  @Test
  void partitionsMoveOnlyToEvenTheLoad() {
    long[] sizes = {5, 5, 5, 5};
    int[] executors = {1, 0};
    assertThat(PartitionAssignment.assign(sizes, new int[] {0, 1, 1, 0}, executors))
        .containsExactly(1, 0, 0, 1);
    assertThat(PartitionAssignment.assign(sizes, new int[] {0, 0, 0, 1}, executors))
        .containsExactly(1, 1, 0, 0);
  }
}
