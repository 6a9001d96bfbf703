package io.busbar.ui.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.StatusStore;
import java.util.List;
import java.util.Map;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Test;

class StoredEventsTest {
  private final StatusStore status = new StatusStore();

  @Test
  void anEventLogOfTheFirstReleaseIsRead() {
    status.onOtherEvent(
        JsonProtocol.sparkEventFromJson(
            """
            {"Event":"io.busbar.plugin.internal.status.Report","source":"executor 1","host":"h",
             "figures":{"bytes.shuffle.ucx/tcp":2048},"fallbacks":{"why":2},
             "ranks":[{"stage":4,"attempt":1,"job":"j","rank":3,"callNanos":9}]}
            """));

    assertThat(status.reports())
        .containsExactly(
            new Report(
                "executor 1",
                "h",
                Map.of("bytes.shuffle.ucx/tcp", 2048L),
                Map.of("why", 2L),
                List.of(new Report.Rank(4, 1, "j", 3, 9))));
    assertThat(StatusPage.of(status.reports(), status.activity()))
        .contains("<td>shuffle</td><td>ucx/tcp</td><td>2.0 KiB</td>");
  }

  @Test
  void activityInAnEventLogIsRead() {
    status.onOtherEvent(
        JsonProtocol.sparkEventFromJson(
            """
            {"Event":"io.busbar.plugin.internal.status.Activity",
             "shuffles":[{"id":2,"stage":7,"attempt":0,"job":"<j>","figures":{"written":2048,"dropped":1234}}],
             "samples":[{"millis":0,"shuffled":0,"collected":0,"held":0,"stored":0},
                        {"millis":2000,"shuffled":8192,"collected":0,"held":1,"stored":1}],
             "pairs":{"group":1,"side":2,"bytes":[0,4096,0,0]}}
            """));

    assertThat(StatusPage.of(status.reports(), status.activity()))
        .contains(
            "?id=7&amp;attempt=0\">7</a></td><td>&lt;j&gt;</td><td>2.0 KiB",
            "1,234",
            "4.0 KiB/s",
            "0 to 1: 4.0 KiB");
  }
}
