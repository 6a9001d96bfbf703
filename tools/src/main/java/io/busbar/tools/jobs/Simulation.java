package io.busbar.tools.jobs;

import io.busbar.collectives.internal.plan.Algorithm;
import io.busbar.collectives.internal.plan.Planner;
import io.busbar.collectives.internal.plan.Schedule;
import io.busbar.collectives.internal.plan.Topology;
import io.busbar.collectives.internal.plan.Tuning;
import io.busbar.tools.Table;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/**
 * Works out how long an allreduce's schedules would take on a network that is only a model: each
 * rank has a host and a full-duplex port to itself, and no link is shared.
 */
public final class Simulation {
  private static final int RANKS = 1024;
  private static final double LATENCY_MICROS = 2;

  /** 200 Gb/s. */
  private static final double BYTES_PER_MICRO = 25_000;

  private static final double REDUCED_BYTES_PER_MICRO = 15_000;

  private Simulation() {}

  public static void main(String[] args) {
    Table table =
        new Table(List.of("size", "butterfly", "halving-doubling", "ring", "auto", "lower bound"));
    for (long bytes : new long[] {8, 8 << 10, 1 << 20, 64 << 20, 1 << 30}) {
      List<String> row = new ArrayList<>(List.of(Table.bytes(bytes)));
      for (Algorithm algorithm :
          List.of(
              Algorithm.BUTTERFLY, Algorithm.HALVING_DOUBLING, Algorithm.RING, Algorithm.AUTO)) {
        row.add(String.format(Locale.ROOT, "%,.0f", micros(algorithm, bytes)));
      }
      double share = bytes * (RANKS - 1.0) / RANKS;
      double bound =
          Math.max(
              Integer.numberOfTrailingZeros(RANKS) * LATENCY_MICROS, 2 * share / BYTES_PER_MICRO);
      row.add(String.format(Locale.ROOT, "%,.0f", bound));
      table.add(row);
    }
    System.out.println(
        "Simulation, not measurement: µs of an allreduce on 1,024 ranks, at 200 Gb/s and 2 µs.\n\n"
            + table);
  }

  /** With a power of two of ranks, all have the same rounds, so they can be walked side by side. */
  private static double micros(Algorithm algorithm, long bytes) {
    Topology topology = Topology.flat(RANKS);
    List<List<Schedule.Round>> rounds = new ArrayList<>();
    for (int rank = 0; rank < RANKS; rank++) {
      Planner planner = new Planner(rank, topology, new Tuning(algorithm, false));
      long count = bytes / Double.BYTES;
      rounds.add(
          (planner.isSmall(bytes)
                  ? planner.smallAllReduce(count)
                  : planner.allReduce(count, Double.BYTES, false))
              .rounds());
    }
    double[] clocks = new double[RANKS];
    for (int round = 0; round < rounds.get(0).size(); round++) {
      double[] before = clocks.clone();
      for (int rank = 0; rank < RANKS; rank++) {
        for (Schedule.Step step : rounds.get(rank).get(round).steps()) {
          double stepBytes = (double) step.range().count() * Double.BYTES;
          double end =
              Math.max(before[rank], before[step.peer()])
                  + LATENCY_MICROS
                  + stepBytes / BYTES_PER_MICRO;
          end += step.action() == Schedule.Action.REDUCE ? stepBytes / REDUCED_BYTES_PER_MICRO : 0;
          clocks[rank] = Math.max(clocks[rank], end);
        }
      }
    }
    return Arrays.stream(clocks).max().orElseThrow();
  }
}
