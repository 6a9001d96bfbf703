package io.busbar.shuffle.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.plugin.internal.status.CopyMetrics;
import io.busbar.shuffle.internal.store.MapOutputId;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ReplicationTest {
  private final SimulatedCluster cluster = new SimulatedCluster(2, false);

  @Test
  void aCopyGoesToAnotherRackOrElseToAnotherHost() {
    cluster.add("writer", "a", "rack-1", 1 << 20);
    cluster.add("same-host", "a", "rack-1", 1 << 20);
    cluster.add("same-rack", "b", "rack-1", 1 << 20);
    cluster.add("other-rack", "c", "rack-2", 1 << 20);
    MapOutputId id = cluster.write("writer", 1).get(0);
    cluster.run(0);
    assertThat(cluster.holdersOf(id)).containsExactly("writer", "other-rack");
    assertThat(cluster.settled).containsExactly(id);

    cluster.kill("other-rack");
    cluster.run(0);
    assertThat(cluster.holdersOf(id)).containsExactly("writer", "same-rack");
  }

  @Test
  void readersAreSentToTheNearestCopyThatHasNotFailedThem() {
    cluster.add("writer", "a", "rack-1", 1 << 20);
    cluster.add("copy", "b", "rack-2", 1 << 20);
    MapOutputId id = cluster.write("writer", 1).get(0);
    cluster.run(0);
    cluster.add("near-writer", "c", "rack-1", 0);
    cluster.add("near-copy", "d", "rack-2", 0);

    assertThat(cluster.locate("near-writer", id)).isEqualTo("writer");
    assertThat(cluster.locate("near-copy", id)).isEqualTo("copy");
    assertThat(cluster.locate("near-copy", id, "copy")).isEqualTo("writer");
    assertThat(cluster.planner.nearerPartners("near-writer", 0)).isEmpty();
    assertThat(cluster.planner.nearerPartners("near-copy", 0)).isEqualTo(Map.of("writer", "copy"));
  }

  @Test
  void theCopiesOfAnEarlierAttemptAreDeleted() {
    List<MapOutputId> ids = cluster.with("a", "b", "c").write("a", 2);
    cluster.run(0);
    cluster.kill("a");

    cluster.planner.dropCopies(0, mapId -> mapId == ids.get(0).mapId());
    cluster.run(1000);

    assertThat(cluster.locate("b", ids.get(0))).isEqualTo(Locations.NONE);
    assertThat(cluster.holdersOf(ids.get(0))).isEmpty();
    assertThat(cluster.holdersOf(ids.get(1))).hasSize(2);
  }

  @Test
  void anOutputSurvivesTheDeathOfItsHolderAndLaterOfItsWriter() {
    MapOutputId id = cluster.with("a", "b", "c", "d").write("a", 1).get(0);
    cluster.run(0);
    cluster.kill(cluster.holdersOf(id).get(1));
    cluster.run(60_000);
    cluster.kill("a");

    assertThat(cluster.holdersOf(id)).contains(cluster.locate("d", id));
    assertThat(cluster.planner.refugeOf(id)).isPresent();
    assertThat(cluster.planner.metrics()).containsEntry(CopyMetrics.SAVED_TASKS, 1L);
  }

  @Test
  void onlyTheOutputsWithNoWholeCopyAreLostWithTheirWriter() {
    List<MapOutputId> ids = cluster.with("a", "b").write("a", 2);
    cluster.step();
    cluster.kill("a");
    cluster.run(0);

    assertThat(cluster.locate("b", ids.get(0))).isEqualTo("b");
    assertThat(cluster.locate("b", ids.get(1))).isEqualTo(Locations.NONE);
    assertThat(cluster.planner.refugeOf(ids.get(1))).isEmpty();
  }

  @Test
  void aLoneExecutorDoesNotWaitAndIsCopiedWhenAnotherJoins() {
    MapOutputId id = cluster.with("a").write("a", 1).get(0);
    cluster.run(0);
    assertThat(cluster.settled).containsExactly(id);

    cluster.with("b").run(0);
    assertThat(cluster.holdersOf(id)).containsExactly("a", "b");
    assertThat(cluster.problems).isEmpty();
  }

  @Test
  void aFullDiskSendsTheCopyElsewhereOrLeavesFewerCopiesAndAWarning() {
    cluster.with("a", "b", "c").fullDisks.add("b");
    MapOutputId copied = cluster.write("a", 1).get(0);
    cluster.run(0);
    assertThat(cluster.holdersOf(copied)).containsExactly("a", "c");

    cluster.fullDisks.add("c");
    MapOutputId alone = cluster.write("a", 1).get(0);
    cluster.run(0);
    assertThat(cluster.holdersOf(alone)).containsExactly("a");
    assertThat(cluster.settled).contains(alone);
    assertThat(cluster.problems).containsExactly(Cluster.Problem.NO_ROOM);

    cluster.fullDisks.clear();
    cluster.run(Membership.REST_MILLIS);
    assertThat(cluster.holdersOf(alone)).hasSize(2);
  }

  @Test
  void aFrozenTargetIsGivenUpAndThenAvoided() {
    cluster.with("a", "b", "c").frozen.add("b");
    MapOutputId id = cluster.write("a", 1).get(0);
    cluster.run(0);
    assertThat(cluster.settled).isEmpty();

    cluster.run(Membership.SILENCE_MILLIS + 1000);
    MapOutputId later = cluster.write("a", 1).get(0);
    cluster.run(0);
    assertThat(cluster.held.get("c")).containsExactlyInAnyOrder(id, later);
    assertThat(cluster.settled).containsExactlyInAnyOrder(id, later);
  }

  @Test
  void anUnreadableCopyIsReplacedUnlessItIsTheLast() {
    MapOutputId id = cluster.with("a", "b").write("a", 1).get(0);
    cluster.run(0);
    cluster.planner.unreadable(id, "a");
    cluster.planner.unreadable(id, "b");
    assertThat(cluster.locate("a", id)).isEqualTo("b");

    cluster.run(0);
    assertThat(cluster.pulls).hasSize(2);
    assertThat(cluster.holdersOf(id)).containsExactly("a", "b");
  }

  @Test
  void aShuffleThatIsRemovedInMidCopyLeavesNoCopyAndNoWaitingTask() {
    List<MapOutputId> ids = cluster.with("a", "b").write("a", 3);
    cluster.step();
    cluster.planner.removeShuffle(0);
    cluster.run(0);

    assertThat(cluster.held.get("b")).isEmpty();
    assertThat(cluster.settled).containsAll(ids);
    assertThat(cluster.planner.shufflesAt("b")).isEmpty();
  }
}
