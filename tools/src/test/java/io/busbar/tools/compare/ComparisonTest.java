package io.busbar.tools.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.tools.launch.FailureCause;
import io.busbar.tools.logs.Advice;
import io.busbar.tools.logs.StageSummary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.DoubleStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ComparisonTest {
  private static final RowComparison SAME = new RowComparison("same", "The same rows.");

  private static final Advice LITTLE =
      new Advice(
          "", "", "", 38, 60, 0.45, 1.2, 1.02, 0, 0, 0, 0, 0, List.of(), List.of(), 0, 0, 0.5, 1.01,
          "");

  @Test
  void theReportLeadsWithRowsAndCeilingAndCallsNoiseNoDifference() {
    String report = Comparison.of(runs(38, 41, 37), runs(95, 36, 39), SAME, "logs").toString();

    assertThat(report)
        .startsWith(
            "The same rows.\n"
                + "Busbar can touch about 2% of this job's task time, so it could gain at most"
                + " about 1.02x.")
        .contains("interval: no difference (0.19-3.03)");
  }

  @Test
  void aSteadyDifferenceIsNamedButOneRoundHasNoVerdict() {
    assertThat(Comparison.of(runs(40, 42, 41), runs(20, 21.5, 20), SAME, "").toString())
        .contains("faster, 2.00x (1.88-2.12)");
    assertThat(Comparison.of(runs(20, 21.5, 20), runs(40, 42, 41), SAME, "").verdict())
        .isEqualTo("slower");
    assertThat(Comparison.of(runs(38), runs(95), SAME, "").toString())
        .contains("cannot tell that from noise")
        .doesNotContain("Verdict");
  }

  @Test
  void stagesAreSummedByLabel() {
    var stock =
        new RunSummary(
            9,
            0,
            List.of(stage("a|\033[2J", 0, 4, 1024), stage("b", 4, 2, 0), stage("b", 5, 3, 0)),
            LITTLE);
    var busbar =
        new RunSummary(
            6, 3072, List.of(stage("c", 0, 1, 0), stage("a|\033[2J", 1, 1, 3072)), LITTLE);

    assertThat(
            Comparison.of(List.of(stock), List.of(busbar), SAME, "logs")
                .toString()
                .replaceAll(" +", " "))
        .contains(
            "| a/ [2J | 1 / 1 | 4.00 / 1.00 | 4.00x? | 0.00 / 0.00 | 10 / 10 | 3.0 KiB / 3.0 KiB |"
                + " 1.0 KiB / 3.0 KiB |",
            "| b | 2 / 0 | 4.00 / 0.00 | |",
            "| c | 0 / 1 | 0.00 / 1.00 | |",
            "carried 3.0 KiB");
  }

  @Test
  void aJobThatLeavesNoEventLogIsAnError(@TempDir Path empty) {
    assertThatThrownBy(() -> RunSummary.read(empty)).hasMessageContaining("must start Spark");
  }

  @Test
  void aFailureShowsItsLastErrorAndItsRootCause(@TempDir Path folder) throws IOException {
    Path python =
        Files.writeString(
            folder.resolve("python"),
            """
            Traceback (most recent call last):
              File "job.py", line 3, in <module>
            py4j.protocol.Py4JJavaError: An error occurred while calling o1.load.
            : java.io.IOException: no such table
            \tat Somewhere
            """);
    Path java =
        Files.writeString(
            folder.resolve("java"),
            """
            Exception in thread "main" Outer: failed
            Caused by: Middle
            Caused by: Root: disk full
            26/01/01 00:00:00 INFO ShutdownHookManager: done
            """);
    Path plain =
        Files.writeString(
            folder.resolve("plain"), "26/01/01 00:00:00 INFO Spark\nusage: job DATE\n");

    assertThat(FailureCause.find(python, java))
        .contains("o1.load.\njava.io.IOException: no such table\n");
    assertThat(FailureCause.find(plain, java))
        .isEqualTo("Exception in thread \"main\" Outer: failed\nCaused by: Root: disk full\n");
    assertThat(FailureCause.find(plain)).isEqualTo("usage: job DATE\n");
  }

  private static List<RunSummary> runs(double... seconds) {
    return DoubleStream.of(seconds)
        .mapToObj(taken -> new RunSummary(taken, 0, List.of(), LITTLE))
        .toList();
  }

  private static StageSummary stage(String label, int start, double seconds, long stored) {
    return new StageSummary(
        0,
        "",
        label,
        1000L * start,
        seconds,
        0,
        0,
        stored > 0 ? 10 : 0,
        stored,
        stored > 0 ? 3072 : 0,
        0,
        0,
        0);
  }
}
