package io.busbar.plugin.internal.status;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.junit.jupiter.api.Test;

class StatusStoreTest {
  private final StatusStore status = new StatusStore();

  @Test
  void aLongApplicationOnManyExecutorsKeepsItsTotalsAndPeaksInLittleMemory() {
    var recorder = new ActivityRecorder();
    for (int step = 0; step < 20_000; step++) {
      var shuffleMetrics = new ShuffleMetrics();
      shuffleMetrics.addSent(step, "netty", "executor " + step * 7 % 3000 + " on 10.0.0.1", 3);
      recorder.add("executor " + step % 3000, shuffleMetrics);
      var metrics =
          Map.of("bytes.shuffle.netty", 3L * step, "memory.heldBytes", step == 777 ? 99L : 1L);
      recorder.sample(1000L * step, new Report("", "", metrics, Map.of(), List.of()));
      if (step % 400 == 399) {
        status.onOtherEvent(recorder.takeUnlogged());
      }
    }

    for (Activity kept : List.of(recorder.all(), status.activity())) {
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
  void endedExecutorsKeepTheirCountersButLoseMemoryMetricsAndAreMerged() {
    for (int id = 0; id < 3000; id++) {
      status.put(
          new Report(
              "executor " + id,
              "h",
              Map.of("spilledBytes", 1L, "memory.heldBytes", 1L),
              Map.of("reason " + id, 1L),
              List.of()));
      status.onExecutorRemoved(new SparkListenerExecutorRemoved(0, "" + id, ""));
    }

    Report total = Report.sum("", status.reports());
    assertThat(status.reports()).hasSize(1001);
    assertThat(total.metrics()).isEqualTo(Map.of("spilledBytes", 3000L));
    assertThat(total.fallbacks()).hasSizeLessThanOrEqualTo(51);
    assertThat(total.fallbacks().values().stream().mapToLong(times -> times).sum()).isEqualTo(3000);
  }

  @Test
  void theRankWithTheLeastTimeInCallsIsTheOneThatOthersWaitFor() {
    long[] nanos = {90, 10, 70};
    for (int rank = 0; rank < nanos.length; rank++) {
      status.put(
          new Report(
              "executor " + rank,
              "h",
              Map.of(),
              Map.of(),
              List.of(new Report.Rank(4, 0, "", rank, nanos[rank]))));
    }

    assertThat(
            Straggler.in(status.reports()).stream()
                .map(wait -> wait.process().source() + " " + wait.nanos()))
        .containsExactly("executor 1 70");
  }
}
