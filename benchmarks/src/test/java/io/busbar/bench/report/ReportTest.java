package io.busbar.bench.report;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class ReportTest {
  @Test
  void tablesBecomeNumbersAndTextStaysText() {
    BenchResults results =
        BenchResults.parse(
            "x",
            """
            TCP

            | job | s | vs stock |
            | --- | --- | --- |
            | <b> | 1,200.5 (900-1,300) | 2.50x |

            A <i> note.
            """);

    assertThat(results.tables().get(0).title()).isEqualTo("TCP");
    assertThat(results.tables().get(0).rows().get(0))
        .containsExactly(
            new BenchResults.Cell("<b>", null, null, null),
            new BenchResults.Cell("1,200.5 (900-1,300)", 1200.5, 900.0, 1300.0),
            new BenchResults.Cell("2.50x", 2.5, null, null));
    assertThat(HtmlReport.of("", List.of(results)))
        .contains("&lt;b&gt;</text>", "A &lt;i&gt; note.")
        .doesNotContain("<b>", "<i>");
  }

  @Test
  void theReadmesPlotShowsTheManualsFigures() throws IOException {
    BenchResults manual =
        BenchResults.parse("", Files.readString(Path.of("../docs/performance.md")));
    Path drawn =
        Files.writeString(
            Path.of("target/speed.svg"), Plot.headline(manual.tables()).orElseThrow());

    assertThat(Path.of("../docs/speed.svg"))
        .as("Copy benchmarks/target/speed.svg to docs")
        .hasSameTextualContentAs(drawn);
  }
}
