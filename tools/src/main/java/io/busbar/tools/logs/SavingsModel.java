package io.busbar.tools.logs;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Estimates what Busbar saves, stage by stage. Spark measures the time to write shuffle files and
 * to wait for fetches, but not the CPU work on each row and block. So the model assumes a cost in
 * seconds for those, rounded from the benchmarks of the shuffle and of SQL.
 */
final class SavingsModel {
  private static final double SAVED_SHARE_OF_SHUFFLE_TIME = 0.8;
  private static final double SAVED_PER_ROW = 0.2e-6;
  private static final double SAVED_PER_BLOCK = 20e-6;
  private static final double SAVED_PER_JOINED_ROW = 0.2e-6;
  private static final double SAVED_PER_DROPPED_ROW = 0.4e-6;

  /** An estimate is capped at this fraction of the time that Busbar can affect. */
  private static final double MAX_SAVED_SHARE = 0.8;

  /**
   * Upper bounds on the cost of hashing, copying, sorting and joining: for each row written or
   * read, and for each block.
   */
  private static final double MAX_COST_PER_ROW = 1.5e-6;

  private static final double MAX_COST_PER_BLOCK = 100e-6;

  /** The driver's work between two steps of a fit is part of the fit. */
  private static final long FIT_GAP_MILLIS = 1000;

  private final WallClockTime stages = new WallClockTime(0);
  private final Map<MllibFits, WallClockTime> fits = new EnumMap<>(MllibFits.class);
  private double taskSeconds;
  private double shuffleSeconds;
  private double touchable;
  private long readBytes;
  private long blocks;

  // Totals of the stages that are not part of a fit.
  private final WallClockTime others = new WallClockTime(0);
  private double otherSeconds;
  private double otherTouchable;
  private double savedInShuffles;
  private double savedInFits;

  /** All of a stage may be affected if Busbar replaces one of its operators. */
  void add(StageSummary stage, String callSite, boolean hasReplacedOperator) {
    double upperBound =
        hasReplacedOperator
            ? stage.taskSeconds()
            : Math.min(
                stage.taskSeconds(),
                stage.shuffleSeconds()
                    + MAX_COST_PER_ROW * (stage.writtenRows() + stage.readRows())
                    + MAX_COST_PER_BLOCK * stage.readBlocks());
    stages.add(stage);
    taskSeconds += stage.taskSeconds();
    shuffleSeconds += stage.shuffleSeconds();
    touchable += upperBound;
    readBytes += stage.readBytes();
    blocks += stage.readBlocks();
    MllibFits fit = MllibFits.at(callSite).orElse(null);
    if (fit != null) {
      fits.computeIfAbsent(fit, unused -> new WallClockTime(FIT_GAP_MILLIS)).add(stage);
      savedInFits += stage.taskSeconds() * (1 - 1 / fit.gain);
      return;
    }
    others.add(stage);
    otherSeconds += stage.taskSeconds();
    otherTouchable += upperBound;
    savedInShuffles +=
        SAVED_SHARE_OF_SHUFFLE_TIME * stage.shuffleSeconds()
            + SAVED_PER_ROW * stage.writtenRows()
            + SAVED_PER_BLOCK * stage.readBlocks();
  }

  Advice advice(
      ApplicationProfile application,
      JoinStatistics joins,
      OperatorStatistics operators,
      String log,
      String note) {
    double savedInJoins =
        SAVED_PER_JOINED_ROW * joins.shuffledRows + SAVED_PER_DROPPED_ROW * joins.droppedRows;
    double saved =
        application.hasBusbar()
            ? 0
            : Math.min(MAX_SAVED_SHARE * otherTouchable, savedInShuffles + savedInJoins);
    double savedWallSeconds = others.seconds() * share(saved, otherSeconds);
    for (var fit : fits.entrySet()) {
      savedWallSeconds += fit.getValue().seconds() * (1 - 1 / fit.getKey().gain);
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
        fits.values().stream().mapToDouble(WallClockTime::seconds).sum(),
        application.hasBusbar() ? 0 : operators.taskSeconds(),
        application.hasBusbar() ? List.of() : operators.topQueries(),
        application.skew.worstStages(),
        application.costs.rerunSeconds(),
        application.costs.idleSeconds(),
        saved + savedInFits,
        speedUp(application.seconds(), savedWallSeconds),
        !application.hasBusbar()
            ? note
            : fits.isEmpty()
                ? "It ran with Busbar."
                : "It ran with Busbar, but with MLlib's fits.");
  }

  private static double share(double part, double whole) {
    return whole > 0 ? part / whole : 0;
  }

  /** Returns the speed-up from saving some of the seconds, capped at 100. */
  private static double speedUp(double seconds, double saved) {
    return 1 / Math.max(0.01, 1 - share(saved, seconds));
  }
}
