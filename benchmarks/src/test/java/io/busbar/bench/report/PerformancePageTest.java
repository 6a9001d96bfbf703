package io.busbar.bench.report;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PerformancePageTest {
  private static final BenchRun RUN =
      new BenchRun(
          "1",
          "abc",
          "2 cores",
          List.of(
              new BenchResults(
                  "shuffle",
                  "bench $1",
                  List.of(
                      new ResultTable(
                          "Title",
                          List.of("job", "vs stock"),
                          List.of(List.of(label("a|b"), ratio(2))))),
                  List.of("A note."))));

  @TempDir Path docs;

  @BeforeEach
  void writePage() throws IOException {
    Files.createDirectory(docs.resolve("results"));
    Files.writeString(
        docs.resolve("performance.md"),
        "Before.\n<!-- results/shuffle.json -->\nold\n<!-- end -->\nAfter.\n");
  }

  @Test
  void theManualAndItsPlotShowTheStoredResults() throws IOException {
    Map<Path, String> expected = new PerformancePage(Path.of("../docs")).render();

    assertThat(expected).hasSize(2);
    for (Map.Entry<Path, String> file : expected.entrySet()) {
      assertThat(Files.readString(file.getKey()))
          .as("%s is out of date. Run bin/busbar bench docs", file.getKey())
          .isEqualTo(file.getValue());
    }
  }

  @Test
  void publishingReplacesOnlyTheBlockAndRedrawsThePlot() throws IOException {
    new PerformancePage(docs).publish("shuffle", RUN);

    assertThat(Files.readString(docs.resolve("performance.md")))
        .isEqualTo(
            """
            Before.
            <!-- results/shuffle.json -->
            Title:

            | job | vs stock |
            | --- | --- |
            | a\\|b | 2.00x |

            A note.

            > `bench $1` · 2 cores · commit abc
            <!-- end -->
            After.
            """);
    assertThat(Files.readString(docs.resolve("speed.svg"))).contains(">2.00x</text>");
  }

  @Test
  void aNameWithoutABlockIsRefusedAndNothingIsStored() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new PerformancePage(docs).publish("shufle", RUN))
        .withMessageContaining("choose from shuffle");
    assertThat(docs.resolve("results")).isEmptyDirectory();
  }

  @Test
  void aMissingOrEmptyResultFileIsAnError() throws IOException {
    var page = new PerformancePage(docs);
    assertThatIOException().isThrownBy(page::rewrite).withMessageContaining("each block a file");

    Files.writeString(docs.resolve("results/shuffle.json"), "");
    assertThatIOException()
        .isThrownBy(page::rewrite)
        .withMessageContaining("shuffle.json is not the output");
  }
}
