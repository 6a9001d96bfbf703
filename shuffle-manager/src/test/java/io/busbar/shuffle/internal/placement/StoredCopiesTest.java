package io.busbar.shuffle.internal.placement;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.plugin.internal.status.CopyMetrics;
import io.busbar.shuffle.internal.store.MapOutputId;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredCopiesTest {
  private final SimulatedCluster cluster = new SimulatedCluster(1, true).with("a", "b");

  @Test
  void allExecutorsMayGoOnceTheirOutputIsStored() {
    cluster.write("a", 3);
    cluster.write("b", 3);
    cluster.run(0);

    assertThat(cluster.stored).hasSize(6);
    assertThat(cluster.idle(2, "a", "b")).hasSize(2);
    assertThat(cluster.pulls).isEmpty();
  }

  @Test
  void anObjectIsReadOnceAndOnlyWhenNoExecutorHasIt() {
    List<MapOutputId> ids = cluster.write("a", 20);
    cluster.run(0);
    assertThat(cluster.locate("b", ids.get(0))).isEqualTo("a");
    cluster.kill("a");
    cluster.kill("b");
    cluster.with("c", "d").run(1000);
    assertThat(cluster.held.get("c")).isEmpty();

    for (String reader : List.of("c", "d")) {
      ids.forEach(id -> assertThat(cluster.locate(reader, id)).isEqualTo(Locations.PENDING));
    }
    cluster.run(0);
    ids.forEach(id -> assertThat(cluster.holdersOf(id)).containsExactly(cluster.locate("c", id)));
    assertThat(cluster.held.get("d")).hasSize(10);
    assertThat(cluster.planner.metrics()).containsEntry(CopyMetrics.RESTORED, 20L);
  }

  @Test
  void aStorageThatRefusesWritesLeavesTheOutputWithExecutors() {
    cluster.storageFails = true;
    cluster.write("a", 2);
    cluster.write("b", 1);
    cluster.run(0);

    assertThat(cluster.problems).containsExactly(Cluster.Problem.UPLOAD_FAILED);
    assertThat(cluster.idle(2, "a", "b")).containsExactly("b");
    assertThat(cluster.held.get("a")).hasSize(3);
  }

  @Test
  void anObjectThatCannotBeReadEndsAsALostOutput() {
    MapOutputId id = cluster.write("a", 1).get(0);
    cluster.run(0);
    cluster.kill("a");
    cluster.storageFails = true;
    for (int attempt = 0; attempt < Transfers.MAX_ATTEMPTS; attempt++) {
      assertThat(cluster.locate("b", id)).isEqualTo(Locations.PENDING);
      cluster.run(0);
    }

    assertThat(cluster.locate("b", id)).isEqualTo(Locations.NONE);
    assertThat(cluster.problems).containsExactly(Cluster.Problem.RESTORE_FAILED);
    assertThat(cluster.planner.isStorageAtFault(id)).isFalse();
  }

  @Test
  void severalObjectsThatCannotBeReadAreTheStoragesFault() {
    List<MapOutputId> ids = cluster.write("a", 2);
    cluster.run(0);
    cluster.kill("a");
    cluster.storageFails = true;
    for (int attempt = 0; attempt < Transfers.MAX_ATTEMPTS; attempt++) {
      ids.forEach(id -> cluster.locate("b", id));
      cluster.run(0);
    }

    assertThat(cluster.planner.isStorageAtFault(ids.get(0))).isTrue();
  }

  @Test
  void anExecutorWithAFullDiskCostsNoObject() {
    List<MapOutputId> ids = cluster.write("a", 20);
    cluster.run(0);
    cluster.kill("a");
    cluster.with("c").fullDisks.add("b");

    for (int poll = 0; poll < 5; poll++) {
      ids.forEach(id -> cluster.locate("c", id));
      cluster.run(0);
    }

    assertThat(cluster.held.get("c")).containsExactlyInAnyOrderElementsOf(ids);
  }

  @Test
  void anUploadThatItsExecutorsDeathCutShortIsNoRefuge() {
    MapOutputId stored = cluster.write("a", 1).get(0);
    cluster.run(0);
    MapOutputId unfinished = cluster.write("a", 1).get(0);

    cluster.planner.deactivated("a");

    assertThat(cluster.planner.refugeOf(stored)).isPresent();
    assertThat(cluster.planner.refugeOf(unfinished)).isEmpty();
    assertThat(cluster.planner.isStorageAtFault(unfinished)).isFalse();
  }

  @Test
  void anUploadThatEndsAfterItsShuffleIsNotKept() {
    cluster.write("a", 1);
    cluster.planner.removeShuffle(0);
    cluster.run(0);

    assertThat(cluster.stored).isEmpty();
  }
}
