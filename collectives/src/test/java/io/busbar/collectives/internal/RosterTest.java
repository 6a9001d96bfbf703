package io.busbar.collectives.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.memory.DataType;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RosterTest {
  /** Were each step to scan all ranks, this would take ten billion. */
  @Test
  void aHundredThousandRanksJoinWaitAndLeaveWithAnswersOfBoundedSize() {
    int size = 100_000;
    var roster = new Roster(size);
    var member = new Roster.Member("0", "executor 0", "host", "", "", 1, 0);
    Call call = new Call(1, Call.Operation.BROADCAST, DataType.INT, null, 0, 1);
    for (int rank = 0; rank < size; rank++) {
      assertMisses(roster.join(rank, member), rank + 1, size);
    }
    for (int rank = 0; rank < size; rank++) {
      assertMisses(roster.waiting(rank, call, List.of(), Tally.NONE), rank + 1, size);
    }
    for (int rank = 0; rank < size; rank++) {
      assertThat(roster.leave(rank, List.of(call), Tally.NONE, null)).isNull();
    }
    assertThat(roster.haveAllLeft()).isTrue();
  }

  private static void assertMisses(Roster.Verdict verdict, int from, int size) {
    assertThat(verdict.failure()).isNull();
    List<Integer> named =
        IntStream.range(from, size).limit(Roster.Missing.MAX_NAMED).boxed().toList();
    assertThat(verdict.missing()).isEqualTo(new Roster.Missing(size - from, named));
  }
}
