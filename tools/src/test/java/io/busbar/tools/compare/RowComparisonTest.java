package io.busbar.tools.compare;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A result is written as its columns, rows, exact hash, rough hash, sum and magnitude. */
class RowComparisonTest {
  private static final String STEADY = "k 10 7 5 1.5 3";

  @ParameterizedTest
  @CsvSource({
    "k 10 7 5 1.5 3, same, the same rows: 10 rows in 1 result.",
    "k 10 7 5 1.5 3;k 10 7 5 1.5 3, same, the same rows: 10 rows",
    "k 10 7 5 1.5 3;extra 1 1 1 0 0, different, only Busbar gave a result with the columns (extra)",
    "k 10 8 5 1.5000000000000002 3, same, but for the rounding",
    "k 10 8 5 1.5001 3, different, THE ROWS DIFFER for (k)",
    "k 10 8 6 1.5 3, different, More --rounds",
    "k 9 7 5 1.5 3, different, 'stock gave [10] rows, and Busbar [9]'",
    "k 10 7 5 1.5 3;k 0 0 0 0 0, different, 'Busbar [0, 10]'"
  })
  void busbarsRowsAreComparedWithStocks(String busbar, String verdict, String explanation) {
    RowComparison rows = RowComparison.of(runs(STEADY), runs(busbar));

    assertThat(rows.verdict()).isEqualTo(verdict);
    assertThat(rows.explanation()).contains(explanation);
  }

  @Test
  void oneWrongRunIsEnough() {
    assertThat(RowComparison.of(runs(STEADY, STEADY), runs(STEADY, "k 9 7 5 1.5 3")).differs())
        .isTrue();
  }

  @Test
  void aResultThatBusbarLacksInEveryRunIsADifference() {
    String both = STEADY + ";lost 3 1 1 0 0";

    RowComparison rows = RowComparison.of(runs(both, both), runs(STEADY, STEADY));

    assertThat(rows.differs()).isTrue();
    assertThat(rows.explanation()).contains("only stock gave a result with the columns (lost)");
    assertThat(RowComparison.of(runs("a 1 1 1 0 0"), runs("b 1 1 1 0 0")).differs()).isTrue();
  }

  @Test
  void aSubqueryThatSomeRunsSkipIsComparedInTheOthers() {
    List<ResultHashes> stock = runs(STEADY, STEADY + ";subquery 1 1 1 0 0");

    assertThat(RowComparison.of(stock, runs(STEADY, STEADY)).verdict()).isEqualTo("same");
    assertThat(RowComparison.of(stock, stock).explanation()).contains("11 rows in 2 results");
    assertThat(RowComparison.of(stock, runs(STEADY, STEADY + ";subquery 1 2 2 0 0")).differs())
        .isTrue();
  }

  @Test
  void aResultThatVariesOnStockHidesNoOther() {
    List<ResultHashes> stock = runs(STEADY + ";now 1 1 1 0 0", STEADY + ";now 1 2 2 0 0");

    assertThat(RowComparison.of(stock, runs(STEADY + ";now 1 3 3 0 0")).verdict())
        .isEqualTo("varies");
    assertThat(RowComparison.of(stock, runs("k 9 7 5 1.5 3;now 1 3 3 0 0")).differs()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"5, 5, same", "5, 6, unknown", "0, 0, unknown"})
  void withoutSqlThePrintedLinesCount(long stock, long busbar, String verdict) {
    assertThat(
            RowComparison.of(
                    List.of(ResultHashes.of(List.of(), stock)),
                    List.of(ResultHashes.of(List.of(), busbar)))
                .verdict())
        .isEqualTo(verdict);
  }

  private static List<ResultHashes> runs(String... runs) {
    return Stream.of(runs)
        .map(run -> ResultHashes.of(List.of(run.replace(' ', '\t').split(";")), 0))
        .toList();
  }
}
