package io.busbar.tools.compare;

import com.google.common.collect.Sets;
import io.busbar.sql.internal.compare.RowsHash;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Whether a job's variants gave the same rows. Its fields are {@code rows} in {@code compare
 * --json}.
 *
 * @param verdict "same", "different", "varies" if stock disagrees with itself, or "unknown"
 */
public record RowComparison(String verdict, String explanation) {
  private static final int MAX_COLUMNS_LENGTH = 200;

  static RowComparison of(List<ResultHashes> stock, List<ResultHashes> busbar) {
    ResultHashes first = stock.get(0);
    List<ResultHashes> all = Stream.concat(stock.stream(), busbar.stream()).toList();
    Set<String> onStock = columnsInAny(stock);
    Set<String> onBusbar = columnsInAny(busbar);
    for (String columns : Sets.symmetricDifference(onStock, onBusbar)) {
      // If only some runs of a variant have it, it is a subquery that adaptive execution may skip.
      List<ResultHashes> runs = onStock.contains(columns) ? stock : busbar;
      if (having(runs, columns).size() == runs.size()) {
        return missing(columns, onStock.contains(columns));
      }
    }
    Set<String> common = Sets.intersection(onStock, onBusbar);
    if (common.isEmpty()) {
      return first.printed() != 0 && all.stream().allMatch(run -> run.printed() == first.printed())
          ? new RowComparison(
              "same", "The job has no SQL results, but all runs printed the same lines.")
          : new RowComparison(
              "unknown",
              "The job has no SQL results to compare, and its runs did not print the same lines.");
    }
    List<String> varying =
        common.stream().filter(columns -> !agree(stock, columns, ResultHashes::isClose)).toList();
    for (String columns : common) {
      if (!varying.contains(columns) && !agree(all, columns, ResultHashes::isClose)) {
        return different(columns, stock, busbar);
      }
    }
    if (!varying.isEmpty()) {
      return new RowComparison(
          "varies",
          "Stock's own runs gave different rows for "
              + abbreviated(varying.get(0))
              + ", so those cannot be compared."
              + (varying.size() < common.size()
                  ? " The results that are steady are the same."
                  : ""));
    }
    boolean exactly =
        common.stream().allMatch(columns -> agree(all, columns, ResultHashes::isSame));
    List<RowsHash> hashes =
        common.stream()
            .flatMap(columns -> having(stock, columns).get(0).of(columns).stream())
            .toList();
    return new RowComparison(
        "same",
        "Both variants gave the same rows"
            + (exactly ? "" : ", but for the rounding of floating-point values")
            + ": "
            + hashes.stream().mapToLong(RowsHash::rows).sum()
            + " rows in "
            + hashes.size()
            + (hashes.size() == 1 ? " result." : " results."));
  }

  boolean differs() {
    return verdict.equals("different");
  }

  private static RowComparison different(
      String columns, List<ResultHashes> stock, List<ResultHashes> busbar) {
    return new RowComparison(
        "different",
        "THE ROWS DIFFER for "
            + abbreviated(columns)
            + ": stock gave "
            + counts(stock, columns)
            + " rows, and Busbar "
            + counts(busbar, columns)
            + ". "
            + (stock.size() == 1 ? "More --rounds tell whether stock's own rows vary. " : "")
            + "Unless the query leaves its rows open, as with first(), collect_list() or ties under"
            + " a limit, keep Busbar off for this job, and report it.");
  }

  private static RowComparison missing(String columns, boolean onlyOnStock) {
    return new RowComparison(
        "different",
        "THE ROWS DIFFER: only "
            + (onlyOnStock ? "stock" : "Busbar")
            + " gave a result with the columns "
            + abbreviated(columns)
            + ". Unless that is a subquery which the other variant's plan did not need, keep Busbar"
            + " off for this job, and report it.");
  }

  private static Set<String> columnsInAny(List<ResultHashes> runs) {
    return runs.stream()
        .flatMap(run -> run.byColumns().keySet().stream())
        .collect(Collectors.toCollection(TreeSet::new));
  }

  private static List<ResultHashes> having(List<ResultHashes> runs, String columns) {
    return runs.stream().filter(run -> run.byColumns().containsKey(columns)).toList();
  }

  /** Returns whether all runs that have results with these columns have the same ones. */
  private static boolean agree(
      List<ResultHashes> runs, String columns, BiPredicate<RowsHash, RowsHash> equal) {
    List<ResultHashes> present = having(runs, columns);
    Set<RowsHash> first = present.get(0).of(columns);
    return present.stream()
        .map(run -> run.of(columns))
        .allMatch(other -> covers(first, other, equal) && covers(other, first, equal));
  }

  private static boolean covers(
      Set<RowsHash> these, Set<RowsHash> those, BiPredicate<RowsHash, RowsHash> equal) {
    return those.stream()
        .allMatch(
            that -> these.contains(that) || these.stream().anyMatch(it -> equal.test(it, that)));
  }

  private static List<Long> counts(List<ResultHashes> runs, String columns) {
    return runs.stream()
        .flatMap(run -> run.of(columns).stream())
        .map(RowsHash::rows)
        .distinct()
        .sorted()
        .limit(10)
        .toList();
  }

  private static String abbreviated(String columns) {
    return "("
        + (columns.length() > MAX_COLUMNS_LENGTH
            ? columns.substring(0, MAX_COLUMNS_LENGTH) + "..."
            : columns)
        + ")";
  }
}
