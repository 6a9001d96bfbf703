package io.busbar.collectives.internal.group;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.DataType;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class GroupCoordinatorTest {
  /** Were each step to scan all ranks, this would take ten billion. */
  @Test
  void aHundredThousandRanksJoinWaitAndLeaveWithAnswersOfBoundedSize() {
    int size = 100_000;
    var coordinator = new GroupCoordinator(size);
    var member = new GroupCoordinator.Member("0", "executor 0", "host", "", "", 1, 0);
    CollectiveCall call =
        new CollectiveCall(1, CollectiveCall.Operation.BROADCAST, DataType.INT, null, 0, 1);
    for (int rank = 0; rank < size; rank++) {
      assertMisses(coordinator.join(rank, member), rank + 1, size);
    }
    for (int rank = 0; rank < size; rank++) {
      assertMisses(coordinator.waiting(rank, call, List.of(), MessageCounts.NONE), rank + 1, size);
    }
    for (int rank = 0; rank < size; rank++) {
      assertThat(coordinator.leave(rank, List.of(call), MessageCounts.NONE, null)).isNull();
    }
    assertThat(coordinator.haveAllLeft()).isTrue();
  }

  private static void assertMisses(GroupCoordinator.WaitStatus waitStatus, int from, int size) {
    assertThat(waitStatus.failure()).isNull();
    List<Integer> named =
        IntStream.range(from, size).limit(GroupCoordinator.Missing.MAX_NAMED).boxed().toList();
    assertThat(waitStatus.missing()).isEqualTo(new GroupCoordinator.Missing(size - from, named));
  }
}
