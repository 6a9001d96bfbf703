package io.busbar.plugin.internal.status;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Test;

class BoardTest {
  private final Board board = new Board();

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
    assertThat(StatusPage.of(board.reports()))
        .contains("<td>shuffle</td><td>ucx/tcp</td><td>2.0 KiB</td>");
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
            Awaited.in(board.reports()).stream()
                .map(wait -> wait.process().source() + " " + wait.nanos()))
        .containsExactly("executor 1 70");
  }
}
