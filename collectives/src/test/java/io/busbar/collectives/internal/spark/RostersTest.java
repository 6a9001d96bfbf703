package io.busbar.collectives.internal.spark;

import static org.assertj.core.api.Assertions.assertThat;

import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.StageInfo;
import org.junit.jupiter.api.Test;
import scala.Option;

class RostersTest {
  private final Rosters rosters = new Rosters();

  private static Rosters.Key keyOf(int stage, int attempt) {
    return new Rosters.Key(stage, attempt, null, 0, "", 2);
  }

  private void complete(int stage, int attempt) {
    rosters.onStageCompleted(
        new SparkListenerStageCompleted(
            new StageInfo(
                stage, attempt, "", 2, null, null, "", null, null, Option.empty(), 0, false, 0)));
  }

  @Test
  void aRankThatComesAfterItsAttemptHasEndedStartsNoRoster() {
    assertThat(rosters.open(keyOf(4, 0))).isNotNull();
    var otherStage = rosters.open(keyOf(5, 0));
    complete(4, 0);

    assertThat(rosters.open(keyOf(4, 0))).isNull();
    assertThat(rosters.open(keyOf(4, 1))).isNotNull();
    assertThat(rosters.open(keyOf(5, 0))).isSameAs(otherStage);
  }
}
