package io.busbar.tools.logs;

import java.util.EnumMap;
import java.util.Map;

/**
 * A model of what Busbar saves, stage by stage. Spark times the writing of files and the waits for
 * fetches, but not the work on each row and block, so that has a price here. The prices are rounded
 * from the benchmarks of the shuffle and of SQL.
 */
final class SavingsModel {
  private static final double OF_TIMED = 0.8;
  private static final double PER_ROW = 0.2e-6;
  private static final double PER_BLOCK = 20e-6;
  private static final double PER_JOINED_ROW = 0.2e-6;
  private static final double PER_DROPPED_ROW = 0.4e-6;

  /** No estimate takes more of what can be touched. */
  private static final double MOST = 0.8;

  /**
   * More than hashing, copying, sorting and joining cost, for a row at each end and for a block.
   */
  private static final double MOST_PER_ROW = 1.5e-6;

  private static final double MOST_PER_BLOCK = 100e-6;

  /** The driver's work between two steps of a fit is part of the fit. */
  private static final long FIT_GAP_MILLIS = 1000;

  private final BusyTime stages = new BusyTime(0);
  private final Map<MllibFits, BusyTime> fits = new EnumMap<>(MllibFits.class);
  private double taskSeconds;
  private double shuffleSeconds;
  private double touchable;
  private long readBytes;
  private long blocks;

  // Outside fits.
  private final BusyTime others = new BusyTime(0);
  private double otherSeconds;
  private double otherTouchable;
  private double savedInShuffles;
  private double savedInFits;

  void add(StageSummary stage, String callSite) {
    double most =
        Math.min(
            stage.taskSeconds(),
            stage.shuffleSeconds()
                + MOST_PER_ROW * (stage.writtenRows() + stage.readRows())
                + MOST_PER_BLOCK * stage.readBlocks());
    stages.add(stage);
    taskSeconds += stage.taskSeconds();
    shuffleSeconds += stage.shuffleSeconds();
    touchable += most;
    readBytes += stage.readBytes();
    blocks += stage.readBlocks();
    MllibFits fit = MllibFits.at(callSite).orElse(null);
    if (fit != null) {
      fits.computeIfAbsent(fit, unused -> new BusyTime(FIT_GAP_MILLIS)).add(stage);
      savedInFits += stage.taskSeconds() * (1 - 1 / fit.gain);
      return;
    }
    others.add(stage);
    otherSeconds += stage.taskSeconds();
    otherTouchable += most;
    savedInShuffles +=
        OF_TIMED * stage.shuffleSeconds()
            + PER_ROW * stage.writtenRows()
            + PER_BLOCK * stage.readBlocks();
  }

  Advice advice(ApplicationProfile application, JoinStatistics joins, String log, String note) {
    double savedInJoins = PER_JOINED_ROW * joins.shuffledRows + PER_DROPPED_ROW * joins.droppedRows;
    double saved =
        application.hasBusbar()
            ? 0
            : Math.min(MOST * otherTouchable, savedInShuffles + savedInJoins);
    double sooner = others.seconds() * share(saved, otherSeconds);
    for (var fit : fits.entrySet()) {
      sooner += fit.getValue().seconds() * (1 - 1 / fit.getKey().gain);
    }
    return new Advice(
        application.id,
        application.name,
        log,
        application.seconds(),
        taskSeconds,
        shuffleSeconds,
        touchable,
        speedUp(application.seconds(), stages.seconds() * share(touchable, taskSeconds)),
        readBytes / Math.max(1, blocks),
        joins.shuffledRows,
        joins.droppedRows,
        fits.values().stream().mapToDouble(BusyTime::seconds).sum(),
        saved + savedInFits,
        speedUp(application.seconds(), sooner),
        !application.hasBusbar()
            ? note
            : fits.isEmpty()
                ? "It ran with Busbar."
                : "It ran with Busbar, but with MLlib's fits.");
  }

  private static double share(double part, double whole) {
    return whole > 0 ? part / whole : 0;
  }

  /** It is at most 100. */
  private static double speedUp(double seconds, double saved) {
    return 1 / Math.max(0.01, 1 - share(saved, seconds));
  }
}
