package io.busbar.ui.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.plugin.internal.status.Activity;
import io.busbar.plugin.internal.status.FitStatus;
import io.busbar.plugin.internal.status.QueryNote;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.StatusStore;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.status.KVUtils;
import org.apache.spark.util.JsonProtocol;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks that event logs of every released format still open.
 *
 * <p>Each file in {@code event-logs} holds the events below, as Spark's {@code JsonProtocol} wrote
 * them from the classes of one release: format 1 from commit dfa1093, which had only {@link
 * Report}, and format 2 from commit e14d77e. Format 3 adds {@link QueryNote} and {@link FitStatus}.
 * Never regenerate these files. Add one for a new format.
 */
class StoredEventsTest {
  private static final Report DRIVER =
      new Report("driver", "host-a", Map.of("fallbacks", 0L), Map.of(), List.of());

  private static final Report EXECUTOR =
      new Report(
          "executor 1",
          "host-b",
          new TreeMap<>(
              Map.of(
                  "bytes.shuffle.ucx/tcp", 2048L,
                  "collectives.allReduce.calls", 12L,
                  "fallbacks", 2L,
                  "memory.heldBytes", 5L << 30,
                  "spilledBytes", 3072L)),
          Map.of("Busbar uses Netty.", 2L),
          List.of(new Report.Rank(4, 1, "fit", 3, 9_000_000_000L)));

  private static final Activity FIRST_ACTIVITY =
      new Activity(
          List.of(
              new Activity.Shuffle(
                  2,
                  7,
                  1,
                  "<job>",
                  new TreeMap<>(
                      Map.of(
                          "bytes.netty", 4096L,
                          "dropped", 1234L,
                          "inMemory", 1024L,
                          "onDisk", 512L,
                          "waitNanos", 6_000_000L,
                          "written", 1536L)))),
          List.of(new Activity.Sample(1_700_000_000_000L, 1024, 512, 300, 200)),
          new Activity.Grid(1, 2, List.of(0L, 4096L, 0L, 0L)));

  private static final Activity SECOND_ACTIVITY =
      new Activity(
          List.of(), List.of(new Activity.Sample(1_700_000_002_000L, 9216, 2560, 700, 600)), null);

  private static final Map<Integer, List<SparkListenerEvent>> EVENTS_BY_FORMAT =
      Map.of(
          1, List.of(DRIVER, EXECUTOR),
          2, List.of(DRIVER, EXECUTOR, FIRST_ACTIVITY, SECOND_ACTIVITY),
          3,
              List.of(
                  DRIVER,
                  EXECUTOR,
                  new QueryNote(5, "The join on `<k>` was hashed."),
                  new FitStatus(0, "logreg_1", "Busbar", "running", 1000, 3000, 7, 100, 0.25),
                  new FitStatus(
                      1, "als_2", "MLlib: no slots", "finished", 1000, 2000, 0, 0, null)));

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void everyFieldIsRead(int format) throws IOException {
    assertThat(lines(format).stream().map(JsonProtocol::sparkEventFromJson))
        .containsExactlyElementsOf(EVENTS_BY_FORMAT.get(format));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void theCurrentClassesWriteTheSameJson(int format) throws IOException {
    assertThat(EVENTS_BY_FORMAT.get(format).stream().map(JsonProtocol::sparkEventToJsonString))
        .containsExactlyElementsOf(lines(format));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void theTabShowsStoredReports(int format) throws IOException {
    StatusStore status = replay(format);

    assertThat(StatusPage.of(status.reports(), status.activity(), status.work()))
        .contains(
            "<td>shuffle</td><td>ucx/tcp</td><td>2.0 KiB</td>",
            "<td>executor 1</td><td>host-b</td><td>2</td><td>Busbar uses Netty.</td>",
            "<td>allReduce</td><td>12</td>",
            "<td>5.0 GiB</td>",
            "<td>3.0 KiB</td>");
  }

  @Test
  void theTabOpensWithTheCostAndThenShowsQueriesAndFits() throws IOException {
    StatusStore status = replay(3);
    assertThat(StatusPage.of(status.reports(), status.activity(), status.work()))
        .startsWith("<p><strong>Saved:")
        .containsSubsequence(
            "5.0 GiB of memory outside the heaps, at the peak; 3.0 KiB of shuffle output written to"
                + " disk",
            "?id=5\">5</a></td><td></td><td>The join on `&lt;k&gt;` was hashed.</td>",
            "<td>als_2</td><td>MLlib: no slots</td><td>finished</td>",
            "<td>Busbar</td><td>running</td><td>step 7 of at most 100, loss 0.250000</td>");
  }

  @Test
  void theTabShowsStoredActivity() throws IOException {
    StatusStore status = replay(2);

    assertThat(StatusPage.of(status.reports(), status.activity(), status.work()))
        .contains(
            "?id=7&amp;attempt=1\">7 (retry 1)</a></td><td>&lt;job&gt;</td><td>1536.0"
                + " B</td><td>1024.0 B</td><td>512.0 B</td><td>netty 4.0"
                + " KiB</td><td>1,234</td><td>6 ms</td>",
            "4.0 KiB/s",
            "0 to 1: 4.0 KiB");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void theHistoryServersDiskStoreKeepsEveryField(int format) throws Exception {
    StatusStore status = replay(format);
    var stored = new HistoryPlugin.Stored(status.reports(), status.activity(), status.work());
    var serializer = new KVUtils.KVStoreScalaSerializer();

    assertThat(serializer.deserialize(serializer.serialize(stored), HistoryPlugin.Stored.class))
        .isEqualTo(stored);
  }

  private static StatusStore replay(int format) throws IOException {
    var status = new StatusStore();
    lines(format).stream().map(JsonProtocol::sparkEventFromJson).forEach(status::onOtherEvent);
    return status;
  }

  private static List<String> lines(int format) throws IOException {
    try (InputStream in =
        StoredEventsTest.class.getResourceAsStream("/event-logs/format-" + format + ".jsonl")) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
    }
  }
}
