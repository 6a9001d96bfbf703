package io.busbar.collectives.spark.internal.aggregate;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MergeCoordinatorTest {
  private static final int PARTITIONS = 40;

  /** Executors of one slot, whose tasks fold and fetch in a seeded order. */
  @Test
  void oneTaskReturnsEverythingAndEachExecutorIsFetchedOnce() {
    for (int seed = 0; seed < 200; seed++) {
      int executors = 1 + seed % 9;
      Random random = new Random(seed);
      try (MergeCoordinator coordinator = MergeCoordinator.open(PARTITIONS)) {
        Map<String, Integer> kept = new HashMap<>();
        int[] running = IntStream.range(0, executors).toArray();
        int[] carried = new int[executors];
        List<Integer> busy = new ArrayList<>(IntStream.of(running).boxed().toList());
        List<Integer> returned = new ArrayList<>();
        int fetches = 0;
        for (int next = executors; !busy.isEmpty(); ) {
          Collections.shuffle(busy, random);
          int executor = busy.get(0);
          kept.merge("" + executor, Math.max(1, carried[executor]), Integer::sum);
          MergeCoordinator.NextStep step =
              coordinator.next(
                  new MergeCoordinator.TaskUpdate(0, running[executor], "" + executor, true, true),
                  () -> executors);
          carried[executor] = step.fetchFrom() == null ? 0 : kept.remove(step.fetchFrom());
          if (step.returns()) {
            returned.add(kept.remove("" + executor));
          }
          if (step.fetchFrom() != null) {
            fetches++;
          } else if (next < PARTITIONS) {
            running[executor] = next++;
          } else {
            busy.remove(0);
          }
        }
        assertThat(returned).containsExactly(PARTITIONS);
        assertThat(fetches).isEqualTo(executors - 1);
      }
    }
  }
}
