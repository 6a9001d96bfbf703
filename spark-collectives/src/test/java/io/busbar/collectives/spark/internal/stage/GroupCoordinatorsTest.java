package io.busbar.collectives.spark.internal.stage;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.StageInfo;
import org.junit.jupiter.api.Test;
import scala.Option;

class GroupCoordinatorsTest {
  private final GroupCoordinators coordinators = new GroupCoordinators();

  private static GroupCoordinators.Key keyOf(int stage, int attempt) {
    return new GroupCoordinators.Key(stage, attempt, null, 0, "", 2);
  }

  private void complete(int stage, int attempt) {
    coordinators.onStageCompleted(
        new SparkListenerStageCompleted(
            new StageInfo(
                stage, attempt, "", 2, null, null, "", null, null, Option.empty(), 0, false, 0)));
  }

  @Test
  void aRankThatComesAfterItsAttemptHasEndedStartsNoCoordinator() {
    assertThat(coordinators.open(keyOf(4, 0))).isNotNull();
    var otherStage = coordinators.open(keyOf(5, 0));
    complete(4, 0);

    assertThat(coordinators.open(keyOf(4, 0))).isNull();
    assertThat(coordinators.open(keyOf(4, 1))).isNotNull();
    assertThat(coordinators.open(keyOf(5, 0))).isSameAs(otherStage);
  }
}
