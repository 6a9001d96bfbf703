package io.busbar.tools;

import io.busbar.tools.EventLog.Stage;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Two runs of a job, side by side. Its fields are those of {@code compare --json}. */
record Comparison(EventLog stock, EventLog busbar, double speedUp, String folder) {
  private static final int MAX_ROWS = 40;

  /** A stage in either run, or in both. */
  private record Match(String name, List<Stage> stock, List<Stage> busbar) {
    double seconds() {
      return Math.max(sum(stock, Stage::seconds), sum(busbar, Stage::seconds));
    }
  }

  @Override
  public String toString() {
    Table table =
        new Table(
            List.of(
                "stage",
                "stock, s",
                "Busbar, s",
                "vs stock",
                "stock's shuffle, s",
                "Busbar's shuffle, s",
                "stock wrote",
                "Busbar wrote"));
    List<Match> all = matches();
    double least =
        all.stream()
            .map(Match::seconds)
            .sorted(Comparator.reverseOrder())
            .limit(MAX_ROWS)
            .min(Double::compare)
            .orElse(0.0);
    all.stream()
        .filter(match -> match.seconds() >= least)
        .limit(MAX_ROWS)
        .forEach(match -> table.add(row(match)));
    table.add(row(new Match("all stages", stock.stages(), busbar.stages())));
    return table
        + (all.size() > MAX_ROWS
            ? "\n\nThese are the "
                + MAX_ROWS
                + " longest of "
                + all.size()
                + " stages; --json has all."
            : "")
        + "\n\nThe application took "
        + Table.number(stock.seconds())
        + " s on stock and "
        + Table.number(busbar.seconds())
        + " s on Busbar: "
        + Table.ratio(speedUp)
        + ". That is one run of each, and the second may have found warm caches.\n"
        + (sum(stock.stages(), Stage::writtenBytes) == 0
            ? "The job shuffles nothing, so Busbar's shuffle cannot help it."
            : busbar.busbarBytes() == 0
                ? "Busbar reported no shuffle bytes. See bin/busbar doctor, and the warnings in"
                    + " busbar.log."
                : "Busbar's shuffle carried " + Table.bytes(busbar.busbarBytes()) + ".")
        + "\nThe job's output and logs are in "
        + folder;
  }

  /** Pairs the n-th stage of a name with the n-th of that name, as plans and ids may differ. */
  private List<Match> matches() {
    Map<String, ArrayDeque<Stage>> unmatched = new LinkedHashMap<>();
    busbar
        .stages()
        .forEach(
            stage ->
                unmatched.computeIfAbsent(stage.name(), name -> new ArrayDeque<>()).add(stage));
    List<Match> matches = new ArrayList<>();
    for (Stage stage : stock.stages()) {
      Stage other = unmatched.getOrDefault(stage.name(), new ArrayDeque<>()).poll();
      matches.add(
          new Match(
              stage.id() + " " + stage.name(), List.of(stage), Stream.ofNullable(other).toList()));
    }
    unmatched.values().stream()
        .flatMap(ArrayDeque::stream)
        .forEach(
            stage ->
                matches.add(new Match(stage.id() + " " + stage.name(), List.of(), List.of(stage))));
    return matches;
  }

  private static List<String> row(Match match) {
    double before = sum(match.stock, Stage::seconds);
    double after = sum(match.busbar, Stage::seconds);
    return List.of(
        match.name,
        match.stock.isEmpty() ? "" : Table.number(before),
        match.busbar.isEmpty() ? "" : Table.number(after),
        before > 0 && after > 0 ? Table.ratio(before / after) : "",
        Table.number(sum(match.stock, Stage::shuffleSeconds)),
        Table.number(sum(match.busbar, Stage::shuffleSeconds)),
        Table.bytes((long) sum(match.stock, Stage::writtenBytes)),
        Table.bytes((long) sum(match.busbar, Stage::writtenBytes)));
  }

  private static double sum(List<Stage> stages, ToDoubleFunction<Stage> figure) {
    return stages.stream().mapToDouble(figure).sum();
  }
}
