package io.busbar.plugin.internal.status;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The rank of a stage that the others wait for. It comes last to each call and so spends the least
 * time in them, whereas the peer that a rank waits on may itself be waiting.
 *
 * @param nanos how much longer the others were in calls, on average
 * @param ranks all of the stage, in their order
 */
public record Straggler(Report.Rank rank, Report process, long nanos, List<Report.Rank> ranks) {
  private static final int STAGES = 10;

  /** Covers the latest stages that have several ranks, the newest first. */
  public static List<Straggler> in(List<Report> reports) {
    SortedMap<Long, List<Straggler>> stages = new TreeMap<>(Comparator.reverseOrder());
    for (Report report : reports) {
      for (Report.Rank rank : report.ranks()) {
        stages
            .computeIfAbsent((long) rank.stage() << 32 | rank.attempt(), key -> new ArrayList<>())
            .add(new Straggler(rank, report, rank.callNanos(), List.of()));
      }
    }
    return stages.values().stream()
        .filter(ranks -> ranks.size() > 1)
        .limit(STAGES)
        .map(Straggler::among)
        .toList();
  }

  private static Straggler among(List<Straggler> ranks) {
    Straggler last = Collections.min(ranks, Comparator.comparingLong(Straggler::nanos));
    long waited = ranks.stream().mapToLong(other -> other.nanos - last.nanos).sum();
    return new Straggler(
        last.rank,
        last.process,
        waited / (ranks.size() - 1),
        ranks.stream()
            .map(Straggler::rank)
            .sorted(Comparator.comparingInt(Report.Rank::rank))
            .toList());
  }
}
