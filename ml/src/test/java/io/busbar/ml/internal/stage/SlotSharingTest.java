package io.busbar.ml.internal.stage;

import static io.busbar.ml.internal.stage.SlotSharing.Decision.CONTINUE;
import static io.busbar.ml.internal.stage.SlotSharing.Decision.LET_ANOTHER_FIT_RUN;
import static io.busbar.ml.internal.stage.SlotSharing.Decision.RELEASE_SLOTS;
import static io.busbar.ml.internal.stage.SlotSharing.Decision.TAKE_MORE_SLOTS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Properties;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** A fit on a cluster of 8 slots, whose start-up takes a second. */
class SlotSharingTest {
  private final SlotSharing sharing = new SlotSharing("gbt_1");
  private long nowNanos;

  @Test
  void itGivesHalfToAJobThatWaitsAndTakesItBackLater() {
    assertThat(after(30, 8, load())).isEqualTo(CONTINUE);
    assertThat(after(1, 8, load(job(100, 0)))).isEqualTo(RELEASE_SLOTS);
    assertThat(sharing.ranksAfterPause(load())).isEqualTo(4);
    assertThat(after(30, 4, load(job(96, 4)))).isEqualTo(CONTINUE);
    assertThat(after(3, 4, load())).isEqualTo(CONTINUE);
    assertThat(after(2, 4, load())).isEqualTo(TAKE_MORE_SLOTS);
    assertThat(sharing.ranksAfterPause(load())).isEqualTo(8);
  }

  @Test
  void aPendingTaskCausesNoPauseWhileASlotIsFree() {
    var capped = new SlotSharing.ClusterLoad(8, 6, List.of(job(1, 0)), false);
    assertThat(after(30, 6, capped)).isEqualTo(CONTINUE);
  }

  @Test
  void theOnlySlotIsGivenBackToo() {
    var tiny = new SlotSharing.ClusterLoad(1, 1, List.of(job(1, 0)), false);
    assertThat(after(1, 1, tiny)).isEqualTo(RELEASE_SLOTS);
  }

  @Test
  void aBarrierStageGetsMoreThanHalfIfThatLetsItStart() {
    assertThat(after(30, 4, load(barrier(9)))).isEqualTo(CONTINUE);
    assertThat(after(1, 4, load(barrier(8)))).isEqualTo(RELEASE_SLOTS);
  }

  @Test
  void theJobsOfItsOwnTuningWaitAMinute() {
    ActiveStage evaluation = job(8, 0);
    evaluation.properties().setProperty("busbar.ml.estimators", "pca_2\ngbt_1");
    assertThat(after(50, 8, load(evaluation))).isEqualTo(CONTINUE);
    assertThat(after(11, 8, load(evaluation))).isEqualTo(RELEASE_SLOTS);
  }

  @Test
  void anotherFitGetsATurnOnceThatCostsLittle() {
    var awaited = new SlotSharing.ClusterLoad(8, 8, List.of(), true);
    assertThat(after(19, 8, awaited)).isEqualTo(CONTINUE);
    assertThat(after(2, 8, awaited)).isEqualTo(LET_ANOTHER_FIT_RUN);
  }

  private SlotSharing.Decision after(int seconds, int ranks, SlotSharing.ClusterLoad load) {
    long second = TimeUnit.SECONDS.toNanos(1);
    sharing.decide(load, ranks, second, nowNanos);
    nowNanos += seconds * second;
    return sharing.decide(load, ranks, second, nowNanos);
  }

  private static SlotSharing.ClusterLoad load(ActiveStage... others) {
    return new SlotSharing.ClusterLoad(8, 8, List.of(others), false);
  }

  private static ActiveStage job(int pending, int running) {
    return new ActiveStage(1, pending, running, false, false, new Properties());
  }

  private static ActiveStage barrier(int tasks) {
    return new ActiveStage(2, tasks, 0, true, false, new Properties());
  }
}
