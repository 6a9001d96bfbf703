package io.busbar.collectives.spark.internal.gang;

import static io.busbar.collectives.spark.internal.gang.Gang.Command.RERUN_STAGE;
import static io.busbar.collectives.spark.internal.gang.Gang.Command.START;
import static io.busbar.collectives.spark.internal.gang.Gang.Command.WAIT;
import static io.busbar.collectives.spark.internal.gang.Gang.Command.YIELD;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** A gang of two. A task's id ends in its rank. */
class GangTest {
  private final Gang gang = new Gang(2);

  private Gang.Command join(long task) {
    return gang.join((int) task % 10, task, true, true);
  }

  private void start() {
    assertThat(join(10)).isEqualTo(WAIT);
    assertThat(join(11)).isEqualTo(START);
    assertThat(join(10)).isEqualTo(START);
  }

  private void finish() {
    assertThat(gang.finish(0, 0, false)).isFalse();
    assertThat(gang.finish(1, 0, false)).isTrue();
    assertThat(gang.finish(0, 0, false)).isTrue();
  }

  @Test
  void ranksStartTogetherAndEndTogether() {
    start();
    finish();
    assertThat(gang.failureOf(0)).isNull();
  }

  @Test
  void aRankThatIsLostBeforeTheStartIsReplaced() {
    join(10);
    gang.ended(10, "idle");
    assertThat(join(11)).isEqualTo(WAIT);
    assertThat(join(20)).isEqualTo(START);
    assertThat(gang.attemptNumber()).isZero();
  }

  @Test
  void aRetryNeverMeetsARankOfTheFailedTry() {
    start();
    gang.finish(0, 0, false);
    gang.ended(11, "killed");
    assertThat(gang.failureOf(0)).isEqualTo("rank 1 was lost: killed");
    assertThat(gang.finish(0, 0, true)).isFalse();

    assertThat(join(21)).isEqualTo(WAIT);
    assertThat(join(20)).as("while task 10 still runs").isEqualTo(YIELD);
    gang.ended(10, "its gang failed");
    assertThat(join(30)).isEqualTo(START);
    assertThat(gang.attemptNumber()).isOne();
    assertThat(gang.failureOf(1)).isNull();
  }

  @Test
  void aRankThatHasNotHeardOfTheStartJoinsTheNextTry() {
    join(10);
    join(11);
    gang.fail(0, "bad row");
    assertThat(join(10)).isEqualTo(WAIT);
    gang.ended(11, "bad row");
    assertThat(join(21)).isEqualTo(START);
  }

  @Test
  void aSpeculativeCopyNeverStartsBesideOrAfterItsOriginal() {
    start();
    assertThat(join(20)).isEqualTo(WAIT);
    finish();
    assertThat(join(20)).isEqualTo(WAIT);
    gang.ended(10, null);
    gang.ended(11, null);
    assertThat(join(20)).isEqualTo(YIELD);
    assertThat(join(21)).isEqualTo(YIELD);
  }

  @Test
  void aRankThatIsLostAfterTheEndIsAloneOnceTheOthersHaveEnded() {
    start();
    finish();
    gang.ended(11, "lost");
    assertThat(join(21)).isEqualTo(WAIT);
    gang.ended(10, null);
    assertThat(join(21)).isEqualTo(RERUN_STAGE);
  }

  @Test
  void withoutItsTurnAGangStartsOnlyIfItFits() {
    assertThat(gang.join(0, 10, false, false)).isEqualTo(WAIT);
    assertThat(gang.join(0, 10, false, true)).isEqualTo(YIELD);
    assertThat(gang.joined()).isZero();
    assertThat(gang.join(0, 20, false, false)).isEqualTo(WAIT);
    assertThat(gang.join(1, 11, false, true)).isEqualTo(START);
  }

  @Test
  void ranksThatFailInACallAreVictimsOnceAnotherIsLost() {
    join(10);
    join(11);
    gang.fail(0, "rank 1 cannot be reached");
    assertThat(gang.isVictim(0, 0)).isFalse();
    gang.ended(11, "its executor has died");
    assertThat(gang.isVictim(0, 0)).isTrue();
  }

  @Test
  void whereRanksDisagreeNoneIsAVictim() {
    join(10);
    join(11);
    gang.fail(0, "they pass different counts");
    assertThat(gang.isVictim(0, 0)).isFalse();
    gang.ended(10, "it has failed");
    assertThat(gang.isVictim(1, 0)).isFalse();
  }
}
