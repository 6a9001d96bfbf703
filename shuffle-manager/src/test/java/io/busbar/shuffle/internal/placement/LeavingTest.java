package io.busbar.shuffle.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LeavingTest {
  private final SimulatedCluster cluster = new SimulatedCluster(1, false);

  @Test
  void whenHalfLeaveAtOnceEachOutputMovesOnceAndToOneThatStays() {
    cluster.with("a", "b", "c", "d", "e", "f");
    List<MapOutputId> ids =
        Stream.of("a", "b", "c").flatMap(id -> cluster.write(id, 20).stream()).toList();
    assertThat(cluster.messages).isZero();
    cluster.leave(List.of("a", "b", "c"));

    assertThat(cluster.pulls).hasSameSizeAs(ids);
    assertThat(cluster.held.values()).allSatisfy(held -> assertThat(held).hasSize(20));
  }

  @Test
  void anExitIsNotDelayedIfNobodyStays() {
    cluster.with("a", "b").write("a", 5);
    cluster.leave(List.of("a", "b"));

    assertThat(cluster.pulls).isEmpty();
    assertThat(cluster.nowMillis()).isLessThan(2 * Transfers.SETTLE_MILLIS + 200);
  }

  @Test
  void aReaderWaitsForAHandOverOnlyWhileItsExecutorIsHeardFrom() {
    cluster.with("a", "b").frozen.add("b");
    var output = new OutputSummary(new MapOutputId(0, 7), 1, 1 << 30);
    cluster.planner.handingOver("a", List.of(output));
    cluster.planner.removed("a");
    cluster.run(1000);
    assertThat(cluster.locate("b", output.id())).isEqualTo(Locations.PENDING);
    assertThat(cluster.planner.refugeOf(output.id())).contains(new CopyPlanner.Refuge(null));

    assertThat(cluster.planner.takeLostRefuges()).isFalse();

    cluster.run(Membership.REMOVED_SILENCE_MILLIS);
    assertThat(cluster.locate("b", output.id())).isEqualTo(Locations.NONE);
    assertThat(cluster.planner.takeLostRefuges()).isTrue();
  }

  @Test
  void idleExecutorsDrainIntoTheFullest() {
    cluster.with("a", "b", "c");
    cluster.write("a", 2);
    cluster.write("b", 5);
    cluster.write("c", 3);

    assertThat(cluster.idle(3, "a", "b", "c")).containsExactlyInAnyOrder("a", "c");
    assertThat(cluster.held.get("b")).hasSize(10);
    assertThat(cluster.pulls).hasSize(5);
  }

  @Test
  void asManyStayAsTheOutputNeeds() {
    for (String id : List.of("a", "b", "c", "d")) {
      cluster.add(id, id, null, 4 * SimulatedCluster.OUTPUT_BYTES);
      cluster.write(id, 4);
    }
    Set<String> drained = cluster.idle(4, "a", "b", "c", "d");

    assertThat(drained).hasSize(2);
    cluster.held.keySet().removeAll(drained);
    assertThat(cluster.held.values().stream().flatMap(Set::stream).distinct()).hasSize(16);
  }

  @Test
  void noneIsDrainedBelowTheMinimumOrForAShuffleThatIsLeftToStock() {
    cluster.with("a", "b", "c");
    Stream.of("a", "b", "c").forEach(id -> cluster.write(id, 1));
    for (int check = 0; check < 4; check++) {
      assertThat(cluster.planner.drain(Map.of("b", Set.of(0, 1), "c", Set.of(0, 1)), 3)).isEmpty();
      cluster.run(1000);
    }
    assertThat(cluster.pulls).isEmpty();

    assertThat(cluster.idle(1, "a", "b", "c")).hasSize(1);
    assertThat(cluster.pulls).hasSize(1);
  }

  @Test
  void aDrainedExecutorStaysIfItGetsATaskOrItsCopiesAreLost() {
    cluster.with("a", "b");
    cluster.write("a", 2);
    cluster.write("b", 1);
    assertThat(cluster.idle(2, "a", "b")).containsExactly("b");
    assertThat(cluster.idle(2, "a")).isEmpty();

    assertThat(cluster.idle(2, "a", "b")).containsExactly("b");
    cluster.kill("a");
    assertThat(cluster.idle(2, "b")).isEmpty();
  }

  @Test
  void withTwoCopiesTwoExecutorsStay() {
    var replicated = new SimulatedCluster(2, false).with("a", "b", "c", "d");
    Stream.of("a", "b", "c", "d").forEach(id -> replicated.write(id, 3));
    replicated.run(0);
    replicated.held.keySet().removeAll(replicated.idle(4, "a", "b", "c", "d"));

    assertThat(replicated.held.values())
        .hasSize(2)
        .allSatisfy(held -> assertThat(held).hasSize(12));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void messagesGrowWithMapTasksWhenATenthOfAThousandExecutorsLeave(int replication) {
    var large = new SimulatedCluster(replication, false);
    List<String> executors = IntStream.range(0, 1000).mapToObj(String::valueOf).toList();
    executors.forEach(id -> large.add(id, "host-" + id, "rack-" + id.length(), 1L << 40));
    for (String id : executors) {
      large.write(id, 100);
      large.run(0);
    }
    // A commit, an order and a report for the copy, and the word that lets the task end.
    assertThat(large.messages).isLessThanOrEqualTo(replication == 1 ? 0 : 5 * 100_000);

    List<String> leaving = executors.stream().filter(id -> id.endsWith("3")).toList();
    int theirs = leaving.stream().mapToInt(id -> large.held.get(id).size()).sum();
    large.messages = 0;
    large.leave(leaving);
    large.run(1000);

    assertThat(large.messages).isLessThan(3L * theirs);
    Map<MapOutputId, Long> copies =
        large.held.values().stream()
            .flatMap(Set::stream)
            .collect(Collectors.groupingBy(id -> id, Collectors.counting()));
    assertThat(copies.size()).isEqualTo(100_000);
    assertThat(Set.copyOf(copies.values())).containsExactly((long) replication);
  }
}
