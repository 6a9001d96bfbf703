package io.busbar.tools.advise;

import io.busbar.tools.cli.TextTable;
import io.busbar.tools.logs.Advice;
import io.busbar.tools.logs.OperatorUse;
import io.busbar.tools.logs.SkewedStage;
import java.util.List;
import java.util.Locale;

/**
 * The applications in which Busbar would save the most task time. Its fields are those of {@code
 * advise --json}.
 *
 * @param read how many applications' logs were read
 * @param unreadable how many logs could not be read
 * @param problems the reasons for the first few of those
 */
public record Ranking(
    List<Advice> applications, long read, long unreadable, List<String> problems) {
  @Override
  public String toString() {
    TextTable table =
        new TextTable(
            List.of(
                "application",
                "ran",
                "task time",
                "in shuffles",
                "mean block",
                "join rows dropped",
                "in sorts, aggregates",
                "in MLlib fits",
                "task time saved",
                "speed-up",
                "note"));
    for (Advice advice : applications) {
      table.add(
          List.of(
              advice.name() + " (" + advice.id() + ")",
              TextTable.time(advice.seconds()),
              TextTable.time(advice.taskSeconds()),
              TextTable.percent(advice.shuffleSeconds(), advice.taskSeconds()),
              advice.meanBlockBytes() == 0 ? "" : TextTable.bytes(advice.meanBlockBytes()),
              advice.joinRows() == 0
                  ? ""
                  : TextTable.percent((double) advice.droppedRows(), (double) advice.joinRows())
                      + String.format(Locale.ROOT, " of %,d", advice.joinRows()),
              advice.operatorSeconds() == 0
                  ? ""
                  : TextTable.percent(advice.operatorSeconds(), advice.taskSeconds()),
              advice.fitSeconds() == 0 ? "" : TextTable.time(advice.fitSeconds()),
              TextTable.time(advice.savedTaskSeconds()),
              String.format(Locale.ROOT, "%.1fx", advice.speedUp()),
              advice.note()));
    }
    var text = new StringBuilder(table.toString());
    text.append("\n\nThese are ").append(applications.size()).append(" of ").append(read);
    text.append(" applications. The last figures are estimates; measure one with compare.");
    if (applications.stream().anyMatch(advice -> advice.fitSeconds() > 0)) {
      text.append("\nA fit gains only once it uses Busbar's estimators.");
    }
    if (applications.stream().anyMatch(advice -> !advice.queries().isEmpty())) {
      text.append("\n\nBusbar also replaces these operators. The estimates leave that out.\n\n");
      text.append(queries());
    }
    if (applications.stream().anyMatch(advice -> !advice.skewedStages().isEmpty())) {
      text.append(
          "\n\n"
              + "These stages were lost to skew; see docs/skew.md. The estimates leave that"
              + " out.\n\n");
      text.append(skewedStages());
    }
    List<Advice> elastic =
        applications.stream()
            .filter(advice -> advice.rerunSeconds() + advice.idleExecutorSeconds() > 0)
            .toList();
    if (!elastic.isEmpty()) {
      text.append(
          "\n\nBusbar can also keep shuffle output when its executor goes; see docs/spot.md.");
      text.append(" The estimates leave that out.\n\n").append(executorCosts(elastic));
    }
    problems.forEach(problem -> text.append("\nLeft out: ").append(TextTable.printable(problem)));
    if (unreadable > problems.size()) {
      text.append("\nLeft out: ").append(unreadable - problems.size()).append(" more.");
    }
    return text.toString();
  }

  private static TextTable executorCosts(List<Advice> applications) {
    var table =
        new TextTable(
            List.of("application", "task time lost to reruns", "executor hours idle with output"));
    for (Advice advice : applications) {
      table.add(
          List.of(
              advice.id(),
              TextTable.time(advice.rerunSeconds()),
              String.format(Locale.ROOT, "%.2f", advice.idleExecutorSeconds() / 3600)));
    }
    return table;
  }

  private TextTable skewedStages() {
    var table =
        new TextTable(List.of("application", "stage", "query", "rows in one task", "time lost"));
    for (Advice advice : applications) {
      for (SkewedStage stage : advice.skewedStages()) {
        table.add(
            List.of(
                advice.id(),
                String.valueOf(stage.id()),
                stage.label(),
                TextTable.percent(stage.share(), 1),
                TextTable.time(stage.lostSeconds())));
      }
    }
    return table;
  }

  private TextTable queries() {
    var table =
        new TextTable(List.of("application", "query", "operators", "their stages' task time"));
    for (Advice advice : applications) {
      for (OperatorUse use : advice.queries()) {
        table.add(
            List.of(
                advice.id(),
                use.query(),
                String.join(", ", use.operators()),
                TextTable.time(use.taskSeconds())));
      }
    }
    return table;
  }
}
