package io.busbar.bench;

import io.busbar.bench.jobs.QueryServer;
import io.busbar.tools.cli.ProgressBar;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Times queries on several variants, and compares their answers. The variants take turns query by
 * query, and the order rotates so that no variant always goes first.
 */
final class QueryRounds {
  /** Runs a query on a variant. Rounds count from 0, and the first ones are the warm-ups. */
  interface Runner {
    /** Returns the fields of {@code QueryServer}'s answer. */
    String[] run(SqlVariant variant, String query, int round)
        throws IOException, InterruptedException;
  }

  private final List<SqlVariant> variants;
  private final int warmUps;
  private final int rounds;
  private final Set<String> timed = new HashSet<>();
  private final SqlReport report = new SqlReport();
  private final Map<String, Map<SqlVariant, String>> differing = new LinkedHashMap<>();

  QueryRounds(List<SqlVariant> variants, int warmUps, int rounds) {
    this.variants = variants;
    this.warmUps = warmUps;
    this.rounds = rounds;
  }

  void measure(List<String> queries, Runner runner, ProgressBar bar)
      throws IOException, InterruptedException {
    int done = 0;
    for (int round = 0; round < warmUps + rounds; round++) {
      for (String query : queries) {
        bar.show(
            (double) done++ / queries.size() / (warmUps + rounds),
            (round < warmUps ? "warming up query " : "timing query ") + query);
        List<SqlVariant> rotated = new ArrayList<>(variants);
        Collections.rotate(rotated, round + queries.indexOf(query));
        Map<SqlVariant, String> answers = new EnumMap<>(SqlVariant.class);
        for (SqlVariant variant : rotated) {
          String[] result = runner.run(variant, query, round);
          boolean isFinished = !result[1].equals(QueryServer.UNFINISHED);
          // Only stock Spark may be unable to finish while it loses executors.
          if (isFinished || variant != SqlVariant.STOCK_KILLED) {
            answers.put(variant, result[1]);
          }
          if (round >= warmUps) {
            report.add(
                query,
                variant,
                new SqlReport.Run(
                    Double.parseDouble(result[0]),
                    isFinished,
                    Long.parseLong(result[2]),
                    Long.parseLong(result[3])));
          }
        }
        if (Set.copyOf(answers.values()).size() > 1) {
          differing.put(query, answers);
        }
        if (round + 1 == warmUps + rounds) {
          timed.add(query);
        }
      }
    }
  }

  /** Returns whether a query has had all its rounds on all variants. */
  boolean hasTimed(String query) {
    return timed.contains(query);
  }

  SqlReport report() {
    return report;
  }

  /**
   * Fails if variants gave different rows. Call it last, so that one run names all such queries.
   */
  void requireSameRows() throws IOException {
    if (!differing.isEmpty()) {
      throw new IOException("These queries gave different rows, by their hashes: " + differing);
    }
  }
}
