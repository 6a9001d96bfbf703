package io.busbar.bench;

import static io.busbar.bench.SqlVariant.BUSBAR;
import static io.busbar.bench.SqlVariant.COMET;
import static io.busbar.bench.SqlVariant.STOCK;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.busbar.bench.jobs.QueryServer;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.tools.cli.ProgressBar;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class QueryRoundsTest {
  private static final List<String> QUERIES = List.of("a", "b");

  private final QueryRounds rounds = new QueryRounds(List.of(STOCK, BUSBAR, COMET), 1, 2);

  @Test
  void eachVariantGoesFirstInTurn() throws IOException, InterruptedException {
    List<SqlVariant> turns = new ArrayList<>();
    rounds.measure(
        List.of("a"),
        (variant, query, round) -> {
          turns.add(variant);
          return answer(1, 0, 0);
        },
        new ProgressBar());

    assertThat(List.of(turns.get(0), turns.get(3), turns.get(6)))
        .containsExactlyInAnyOrder(STOCK, BUSBAR, COMET);
  }

  @Test
  void differentRowsInAWarmUpFailTheRunOnlyAtItsEnd() throws IOException, InterruptedException {
    rounds.measure(
        QUERIES,
        (variant, query, round) ->
            answer(1, round == 0 && variant == COMET && query.equals("a") ? 7 : 0, 0),
        new ProgressBar());

    assertThat(rounds.report().table("step", QUERIES).rows()).hasSize(2);
    assertThatIOException()
        .isThrownBy(rounds::requireSameRows)
        .withMessageEndingWith("{a={stock=0, busbar=0, comet=7}}");
  }

  @Test
  void theSummariesLeaveOutTheWarmUps() throws IOException, InterruptedException {
    rounds.measure(
        QUERIES,
        (variant, query, round) ->
            switch (variant) {
              case STOCK -> answer(round == 0 ? 99 : query.equals("a") ? 2 : 8, 0, 100);
              case BUSBAR -> answer(1, 0, query.equals("a") ? 25 : 100);
              default -> answer(3, 0, 0);
            },
        new ProgressBar());

    assertThat(rounds.report().geometricMeanRow("mean", QUERIES))
        .extracting(Cell::text)
        .containsExactly("mean", "4.00", "1.00", "3.00", "4.00x", "3.00x", "50%", "");
    assertThat(rounds.report().totalRow("all", QUERIES))
        .extracting(Cell::text)
        .contains("10.00 (10.00-10.00)", "5.00x", "63%");
  }

  @Test
  void aQueryThatBusbarGivesUpFailsTheRun() throws IOException, InterruptedException {
    rounds.measure(
        QUERIES,
        (variant, query, round) ->
            variant == BUSBAR
                ? new String[] {"4", QueryServer.UNFINISHED, "0", "0"}
                : answer(1, 7, 0),
        new ProgressBar());
    assertThatIOException()
        .isThrownBy(rounds::requireSameRows)
        .withMessageContaining("busbar=" + QueryServer.UNFINISHED);
  }

  @Test
  void aQueryThatStockGivesUpIsALowerBoundWithNoRows() throws IOException, InterruptedException {
    var rounds = new QueryRounds(List.of(BUSBAR, SqlVariant.STOCK_KILLED), 1, 2);
    rounds.measure(
        QUERIES,
        (variant, query, round) ->
            variant != BUSBAR && query.equals("a")
                ? new String[] {"4", QueryServer.UNFINISHED, "0", "0"}
                : answer(1, 7, 0),
        new ProgressBar());

    rounds.requireSameRows();
    assertThat(rounds.report().geometricMeanRow("mean", QUERIES))
        .extracting(Cell::text)
        .startsWith("mean", "1.00", "over 2.00", "over 2.00x");
  }

  private static String[] answer(double seconds, long hash, long storedBytes) {
    return new String[] {"" + seconds, "" + hash, "" + storedBytes, "0"};
  }
}
