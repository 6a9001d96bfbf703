package io.busbar.plugin.internal.status;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * The rank of a stage that the other ranks wait for. It is found as the rank with the least time in
 * collectives, since it enters each one last. Asking which peer a rank waits on would not find it,
 * because that peer may itself be waiting.
 *
 * @param process the report of the process that ran the rank
 * @param nanos how much longer the other ranks were in collectives, on average
 * @param ranks all ranks of the stage, in rank order
 */
public record Straggler(Report.Rank rank, Report process, long nanos, List<Report.Rank> ranks) {
  private static final int STAGES = 10;

  /** Returns the straggler of each of the latest stages that have several ranks, newest first. */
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
