package io.busbar.bench;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.bench.report.BenchRun;
import io.busbar.bench.report.HtmlReport;
import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.Samples;
import io.busbar.tools.cli.Json;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class ResultCollectorTest {
  @Test
  void aJobsTableBecomesTextJsonAndHtml() {
    var samples = new Samples();
    List.of(3.0, 1.0, 2.125).forEach(samples::add);
    var table = new ResultTable("TCP", List.of("job", "µs", "vs stock", "undefined"));
    table.add(List.of(label("<b>"), samples.toCell(), ratio(2.5), ratio(Double.NaN)));
    var text = new ByteArrayOutputStream();
    var collector = new ResultCollector(new PrintStream(text, true, UTF_8));

    outputOfJob(
            () -> {
              JobResults.send(table);
              JobResults.sendNote("A <i> note.");
            })
        .lines()
        .forEach(collector::onJobOutput);
    var run = new BenchRun("1", "abc", "2 cores", List.of(collector.toResults("x", "bench x")));

    assertThat(run.benchmarks().get(0).tables()).containsExactly(table);
    assertThat(text.toString(UTF_8))
        .startsWith("TCP\n\n| job | µs ")
        .contains("| <b> | 2.13 (1.00-3.00) | 2.50x ", "A <i> note.");
    assertThat(Json.line(run))
        .contains(
            "{\"text\":\"2.13 (1.00-3.00)\",\"value\":2.125,\"min\":1.0,\"max\":3.0}",
            "{\"text\":\"NaNx\",\"value\":null,");
    assertThat(HtmlReport.of(run))
        .contains("&lt;b&gt;</text>", "A &lt;i&gt; note.")
        .doesNotContain("<b>", "<i>");
  }

  @Test
  void theRecordedCommandHasTheRunCountsButNoOutputOptions() {
    var bench =
        new CommandLine(new BenchMain())
            .parseArgs(
                "bench", "rules", "--json", "--only=a|b", "--publish", "rules", "--conf", "k=v")
            .subcommand();

    assertThat(Provenance.command(bench.subcommand()))
        .isEqualTo("bin/busbar bench rules --rounds 3 --only 'a|b' --conf k=v");
  }

  /** Runs a job whose standard output is ASCII, as in the POSIX locale. */
  private static String outputOfJob(Runnable job) {
    var output = new ByteArrayOutputStream();
    PrintStream original = System.out;
    System.setOut(new PrintStream(output, true, StandardCharsets.US_ASCII));
    try {
      job.run();
    } finally {
      System.setOut(original);
    }
    return output.toString(UTF_8);
  }
}
