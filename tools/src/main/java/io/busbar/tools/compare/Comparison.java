package io.busbar.tools.compare;

import io.busbar.tools.cli.TextTable;
import io.busbar.tools.logs.Advice;
import java.util.Comparator;
import java.util.List;

/**
 * The result of comparing a job on stock Spark and on Busbar. Its fields are those of {@code
 * compare --json}.
 *
 * @param stock stock's run of median duration
 * @param busbar Busbar's run of median duration
 * @param folder where the output and the logs of all runs are kept
 * @param verdict see {@link Speedup#verdict}
 * @param stockSeconds the duration of stock's run in each round
 * @param busbarSeconds the duration of Busbar's run in each round
 * @param parts the comparison for each query, or for each job and call site
 */
public record Comparison(
    RunSummary stock,
    RunSummary busbar,
    String folder,
    Speedup gain,
    String verdict,
    List<Double> stockSeconds,
    List<Double> busbarSeconds,
    List<StageGroupComparison> parts,
    RowComparison rows) {
  private static final int MAX_ROWS = 40;

  /** Compares the runs, which are in the order of their rounds. */
  static Comparison of(
      List<RunSummary> stock, List<RunSummary> busbar, RowComparison rows, String folder) {
    Speedup gain =
        Speedup.of(
            stock.stream().mapToDouble(RunSummary::seconds).toArray(),
            busbar.stream().mapToDouble(RunSummary::seconds).toArray());
    return new Comparison(
        median(stock),
        median(busbar),
        folder,
        gain,
        gain.verdict(),
        stock.stream().map(RunSummary::seconds).toList(),
        busbar.stream().map(RunSummary::seconds).toList(),
        StageGroupComparison.all(stock, busbar),
        rows);
  }

  @Override
  public String toString() {
    TextTable table =
        new TextTable(
            List.of(
                "query or job",
                "stages",
                "seconds",
                "vs stock",
                "in shuffles, s",
                "rows shuffled",
                "raw",
                "stored"));
    parts.stream()
        .sorted(Comparator.comparingDouble(StageGroupComparison::longest).reversed())
        .limit(MAX_ROWS)
        .sorted(Comparator.comparingInt(parts::indexOf))
        .forEach(part -> table.add(part.row()));
    return String.join(
        "\n",
        rows.explanation(),
        describeCeiling(),
        describeVerdict(),
        "",
        table.toString(),
        "",
        "Each pair is stock / Busbar."
            + (parts.size() > MAX_ROWS
                ? " These are the " + MAX_ROWS + " longest of " + parts.size() + "; --json has all."
                : ""),
        describeBytes(),
        "The job's output and logs are in " + folder);
  }

  private String describeCeiling() {
    Advice advice = stock.advice();
    return "Busbar can touch about "
        + TextTable.percent(advice.touchableSeconds(), advice.taskSeconds())
        + " of this job's task time, so it could gain at most about "
        + TextTable.ratio(advice.ceiling())
        + ".\nOf "
        + TextTable.time(advice.taskSeconds())
        + " in stock's tasks, Spark timed "
        + TextTable.time(advice.shuffleSeconds())
        + " in shuffles; the rest of that share allows for sorts, aggregates and joins."
        + (advice.fitSeconds() > 0
            ? "\nMLlib's fits took "
                + TextTable.time(advice.fitSeconds())
                + ". They gain only with Busbar's estimators, which compare does not swap in."
            : "");
  }

  private String describeVerdict() {
    String times =
        "The application took "
            + TextTable.number(stock.seconds())
            + " s on stock and "
            + TextTable.number(busbar.seconds())
            + " s on Busbar";
    if (gain.low() == null) {
      return times + ". One round cannot tell that from noise; use --rounds 3 or more.";
    }
    return times
        + ", as medians of "
        + stockSeconds.size()
        + " rounds.\nVerdict, with its 95% interval: "
        + (verdict.equals("no difference")
            ? gain + ". More --rounds narrow it."
            : verdict + ", " + gain + ".");
  }

  private String describeBytes() {
    if (stock.stages().stream().allMatch(stage -> stage.writtenBytes() == 0)) {
      return "The job shuffles nothing, so Busbar's shuffle cannot help it.";
    }
    return "Raw is the rows' own size, which Spark counts only in SQL.\n"
        + (busbar.busbarBytes() == 0
            ? "Busbar reported no shuffle bytes. See bin/busbar doctor, and the warnings in"
                + " busbar.log."
            : "Busbar's shuffle carried " + TextTable.bytes(busbar.busbarBytes()) + ".");
  }

  private static RunSummary median(List<RunSummary> runs) {
    return runs.stream()
        .sorted(Comparator.comparingDouble(RunSummary::seconds))
        .toList()
        .get(runs.size() / 2);
  }
}
