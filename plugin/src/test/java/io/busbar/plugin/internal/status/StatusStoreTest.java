package io.busbar.plugin.internal.status;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Test;

class StatusStoreTest {
  private final StatusStore board = new StatusStore();

  @Test
  void anEventLogOfTheFirstReleaseIsRead() {
    board.onOtherEvent(
        JsonProtocol.sparkEventFromJson(
            """
            {"Event":"io.busbar.plugin.internal.status.Report","source":"executor 1","host":"h",
             "figures":{"bytes.shuffle.ucx/tcp":2048},"fallbacks":{"why":2},
             "ranks":[{"stage":4,"attempt":1,"job":"j","rank":3,"callNanos":9}]}
            """));

    assertThat(board.reports())
        .containsExactly(
            new Report(
                "executor 1",
                "h",
                Map.of("bytes.shuffle.ucx/tcp", 2048L),
                Map.of("why", 2L),
                List.of(new Report.Rank(4, 1, "j", 3, 9))));
    assertThat(StatusPage.of(board.reports(), board.activity()))
        .contains("<td>shuffle</td><td>ucx/tcp</td><td>2.0 KiB</td>");
  }

  @Test
  void activityInAnEventLogIsRead() {
    board.onOtherEvent(
        JsonProtocol.sparkEventFromJson(
            """
            {"Event":"io.busbar.plugin.internal.status.Activity",
             "shuffles":[{"id":2,"stage":7,"attempt":0,"job":"<j>","figures":{"written":2048,"dropped":1234}}],
             "samples":[{"millis":0,"shuffled":0,"collected":0,"held":0,"stored":0},
                        {"millis":2000,"shuffled":8192,"collected":0,"held":1,"stored":1}],
             "pairs":{"group":1,"side":2,"bytes":[0,4096,0,0]}}
            """));

    assertThat(StatusPage.of(board.reports(), board.activity()))
        .contains(
            "?id=7&amp;attempt=0\">7</a></td><td>&lt;j&gt;</td><td>2.0 KiB",
            "1,234",
            "4.0 KiB/s",
            "0 to 1: 4.0 KiB");
  }

  @Test
  void aLongApplicationOnManyExecutorsKeepsItsTotalsAndPeaksInLittleMemory() {
    var recorder = new ActivityRecorder();
    for (int step = 0; step < 20_000; step++) {
      var moved = new ShuffleMetrics();
      moved.addSent(step, "netty", "executor " + step * 7 % 3000 + " on 10.0.0.1", 3);
      recorder.add("executor " + step % 3000, moved);
      var figures =
          Map.of("bytes.shuffle.netty", 3L * step, "memory.heldBytes", step == 777 ? 99L : 1L);
      recorder.sample(1000L * step, new Report("", "", figures, Map.of(), List.of()));
      if (step % 400 == 399) {
        board.onOtherEvent(recorder.takeUnlogged());
      }
    }

    for (Activity kept : List.of(recorder.all(), board.activity())) {
      assertThat(kept.shuffles()).hasSize(ActivityHistory.MAX_SHUFFLES);
      assertThat(kept.samples()).hasSizeBetween(150, 600).anyMatch(sample -> sample.held() == 99);
      assertThat(kept.samples().get(kept.samples().size() - 1).shuffled()).isEqualTo(3 * 19_999);
      assertThat(kept.pairs().bytes()).hasSizeLessThanOrEqualTo(1600);
      assertThat(kept.pairs().bytes().stream().mapToLong(bytes -> bytes).sum()).isEqualTo(60_000);
    }
  }

  @Test
  void anIdleApplicationLogsNothing() {
    var recorder = new ActivityRecorder();
    Report idle = Report.sum("", List.of());
    recorder.sample(0, idle);
    recorder.takeUnlogged();
    recorder.sample(1000, idle);
    assertThat(recorder.takeUnlogged()).isEqualTo(Activity.NONE);
  }

  @Test
  void endedExecutorsKeepTheirCountsButNeitherMemoryNorARowForEver() {
    for (int id = 0; id < 3000; id++) {
      board.put(
          new Report(
              "executor " + id,
              "h",
              Map.of("spilledBytes", 1L, "memory.heldBytes", 1L),
              Map.of("reason " + id, 1L),
              List.of()));
      board.onExecutorRemoved(new SparkListenerExecutorRemoved(0, "" + id, ""));
    }

    Report total = Report.sum("", board.reports());
    assertThat(board.reports()).hasSize(1001);
    assertThat(total.figures()).isEqualTo(Map.of("spilledBytes", 3000L));
    assertThat(total.fallbacks()).hasSizeLessThanOrEqualTo(51);
    assertThat(total.fallbacks().values().stream().mapToLong(times -> times).sum()).isEqualTo(3000);
  }

  @Test
  void theRankWithTheLeastTimeInCallsIsTheOneThatOthersWaitFor() {
    long[] nanos = {90, 10, 70};
    for (int rank = 0; rank < nanos.length; rank++) {
      board.put(
          new Report(
              "executor " + rank,
              "h",
              Map.of(),
              Map.of(),
              List.of(new Report.Rank(4, 0, "", rank, nanos[rank]))));
    }

    assertThat(
            Straggler.in(board.reports()).stream()
                .map(wait -> wait.process().source() + " " + wait.nanos()))
        .containsExactly("executor 1 70");
  }
}
