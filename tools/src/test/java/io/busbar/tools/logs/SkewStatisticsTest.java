package io.busbar.tools.logs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class SkewStatisticsTest {
  private final List<String> events =
      new ArrayList<>(List.of("{'Event':'SparkListenerApplicationStart','Timestamp':1}"));

  @Test
  void namesTheStagesInWhichOneTaskWasSlowBecauseItReadMostRows() throws IOException {
    stage(1, new int[] {600, 100, 100, 100, 100}, new int[] {62, 2, 2, 2, 2});
    stage(2, new int[] {100, 100, 100}, new int[] {90, 2, 2}); // A slow host, and no skew.
    stage(3, new int[] {900, 50, 50}, new int[] {3, 1, 1}); // Too short to matter.
    stage(4, new int[] {1000}, new int[] {100});
    stage(5, new int[] {0}, new int[] {100}); // It reads no shuffle.

    var profile = new ApplicationProfile(stage -> {});
    profile.read(
        new ByteArrayInputStream(
            String.join("\n", events).replace('\'', '"').getBytes(StandardCharsets.UTF_8)));
    assertThat(profile.advice("", "").skewedStages())
        .extracting(SkewedStage::id, SkewedStage::share, SkewedStage::lostSeconds)
        .containsExactly(tuple(4, 1.0, 100.0), tuple(1, 0.6, 60.0));
  }

  private void stage(int id, int[] rows, int[] seconds) {
    String ids = "'Stage ID':%d,'Stage Attempt ID':0".formatted(id);
    for (int task = 0; task < rows.length; task++) {
      events.add(
          ("{'Event':'SparkListenerTaskEnd',%s,'Task End Reason':{'Reason':'Success'},'Task"
                  + " Metrics':{'Executor Run Time':%d,'Shuffle Read Metrics':{'Total Records"
                  + " Read':%d}}}")
              .formatted(ids, 1000 * seconds[task], rows[task]));
    }
    events.add(
        "{'Event':'SparkListenerStageCompleted','Stage Info':{%s,'Submission Time':1,'Completion Time':2,'Accumulables':[]}}"
            .formatted(ids));
  }
}
