package io.busbar.shuffle.internal.fetch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Objects;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ServingQueueTest {
  private final ServingQueue<String> queue = new ServingQueue<>(800);

  @Test
  void peersAreServedRoundRobinAndAStalledOneHoldsOnlyItsShare() {
    for (int i = 0; i < 10; i++) {
      queue.add(0, "stopped", 50);
    }
    LongStream.rangeClosed(1, 10).forEach(peer -> queue.add(peer, "peer " + peer, 100));
    assertThat(admitted()).hasSize(8).startsWith("stopped", "peer 1").endsWith("peer 7");

    LongStream.rangeClosed(1, 7).forEach(peer -> queue.release(peer, 100));
    assertThat(admitted()).containsExactly("peer 8", "peer 9", "peer 10", "stopped");
    queue.release(0, 50);
    assertThat(admitted()).containsExactly("stopped");
  }

  @Test
  void parkedRepliesTakeAtMostHalfTheBudgetAndNeverBlockTheNextRequest() {
    assertThat(queue.tryPark(400)).isTrue();
    assertThat(queue.tryPark(1)).isFalse();
    queue.add(1, "large", 700);
    queue.add(2, "small", 1);
    assertThat(admitted()).containsExactly("large");
    queue.unpark(400);
    assertThat(admitted()).containsExactly("small");
  }

  @Test
  void theQueueHasABound() {
    assertThat(LongStream.range(0, 70_000).filter(peer -> queue.add(peer, "", 1)).count())
        .isEqualTo(65_536);
  }

  private List<String> admitted() {
    return Stream.generate(queue::poll).takeWhile(Objects::nonNull).toList();
  }
}
