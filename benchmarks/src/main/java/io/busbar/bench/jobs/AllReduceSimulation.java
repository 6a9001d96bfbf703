package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.collectives.internal.schedule.Planner;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.collectives.internal.schedule.Topology;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.tools.cli.TextTable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Computes how long the schedules of an allreduce would take on a model network. Each rank has a
 * host and a full-duplex port to itself, and no link is shared. As in the engine, a rank reduces
 * one chunk while the next arrives, and begins a round only when it has finished the last.
 */
public final class AllReduceSimulation {
  private static final int RANKS = 1024;
  private static final double LATENCY_MICROS = 2;

  /** 200 Gb/s. */
  private static final double BYTES_PER_MICRO = 25_000;

  private static final double REDUCED_BYTES_PER_MICRO = 15_000;

  private AllReduceSimulation() {}

  public static void main(String[] args) {
    var table =
        new ResultTable(
            "Simulation, not measurement: µs of an allreduce on 1,024 ranks, at 200 Gb/s and 2 µs",
            List.of(
                "size",
                "butterfly",
                "halving-doubling",
                "ring",
                "staggered",
                "auto",
                "lower bound"));
    for (long bytes : new long[] {8, 8 << 10, 1 << 20, 64 << 20, 1 << 30}) {
      List<Cell> row = new ArrayList<>(List.of(label(TextTable.bytes(bytes))));
      for (Algorithm algorithm :
          List.of(
              Algorithm.BUTTERFLY,
              Algorithm.HALVING_DOUBLING,
              Algorithm.RING,
              Algorithm.STAGGERED,
              Algorithm.AUTO)) {
        row.add(number("%,.0f", micros(algorithm, bytes)));
      }
      double share = bytes * (RANKS - 1.0) / RANKS;
      double bound =
          Math.max(
              Integer.numberOfTrailingZeros(RANKS) * LATENCY_MICROS, 2 * share / BYTES_PER_MICRO);
      row.add(number("%,.0f", bound));
      table.add(row);
    }
    JobResults.send(table);
  }

  /**
   * Returns the time of the slowest rank. With a power of two of ranks, all have the same number of
   * rounds, so they can be advanced together.
   */
  private static double micros(Algorithm algorithm, long bytes) {
    Topology topology = Topology.flat(RANKS);
    var tuning = new Tuning(algorithm, false);
    List<List<Schedule.Round>> rounds = new ArrayList<>();
    for (int rank = 0; rank < RANKS; rank++) {
      Planner planner = new Planner(rank, topology, tuning);
      planner.setCosts(CostModel.measured(LATENCY_MICROS, BYTES_PER_MICRO));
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
        List<Schedule.Step> steps = rounds.get(rank).get(round).steps();
        double start = before[rank];
        for (Schedule.Step step : steps) {
          start = Math.max(start, before[step.peer()]);
        }
        clocks[rank] = start + LATENCY_MICROS + busyMicros(steps, tuning.networkChunkBytes());
      }
    }
    return Arrays.stream(clocks).max().orElseThrow();
  }

  /** Returns when the port and the core have both done their part of a round. */
  private static double busyMicros(List<Schedule.Step> steps, long chunkBytes) {
    long longest =
        steps.stream().mapToLong(step -> step.range().count()).max().orElse(0) * Double.BYTES;
    double sent = 0;
    double received = 0;
    double reduced = 0;
    for (long offset = 0; offset < longest; offset += chunkBytes) {
      for (Schedule.Step step : steps) {
        long bytes =
            Math.max(0, Math.min(chunkBytes, step.range().count() * Double.BYTES - offset));
        sent += step.action().sends() ? bytes / BYTES_PER_MICRO : 0;
        received += step.action().sends() ? 0 : bytes / BYTES_PER_MICRO;
        if (step.action() == Schedule.Action.REDUCE) {
          reduced = Math.max(reduced, received) + bytes / REDUCED_BYTES_PER_MICRO;
        }
      }
    }
    return Math.max(sent, Math.max(received, reduced));
  }
}
