package io.busbar.collectives.internal.spark;

import io.busbar.collectives.internal.Call;
import io.busbar.collectives.internal.Roster;
import io.busbar.collectives.internal.Tally;
import io.busbar.collectives.internal.spark.gang.Gangs;
import io.busbar.plugin.internal.DriverRpc;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import java.io.Serializable;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.StageInfo;
import org.jspecify.annotations.Nullable;

/** The rosters of the running barrier stages, on the driver, and the calls that reach them. */
final class Rosters extends SparkListener {
  /**
   * Names a group.
   *
   * @param gangTry null in a barrier stage
   * @param opened counts the communicators that each task has opened
   * @param splits which part of that communicator it is, or nothing
   */
  record Key(
      int stage, int attempt, Gangs.@Nullable Try gangTry, int opened, String splits, int size)
      implements Serializable {}

  record Join(Key key, int rank, Roster.Member member) implements DriverRpc<Roster.Verdict> {
    @Override
    public Roster.Verdict answer(BusbarDriverPlugin driver) {
      Roster roster = of(driver).open(key);
      return roster != null ? withGang(driver, key, roster.join(rank, member)) : ended(rank);
    }
  }

  record Waiting(Key key, int rank, Call call, List<Call> sendsInDoubt, Tally tally)
      implements DriverRpc<Roster.Verdict> {
    @Override
    public Roster.Verdict answer(BusbarDriverPlugin driver) {
      Roster roster = of(driver).rosters.get(key);
      return roster != null
          ? withGang(driver, key, roster.waiting(rank, call, sendsInDoubt, tally))
          : ended(rank);
    }
  }

  record Closing(Key key, int rank, List<Call> lastCalls) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      Roster roster = of(driver).rosters.get(key);
      if (roster != null) {
        roster.closing(rank, lastCalls);
      }
      return true;
    }
  }

  /** Its answer is the mistake that it shows, or nothing. */
  record Leave(Key key, int rank, List<Call> lastCalls, Tally tally, @Nullable String failure)
      implements DriverRpc<String> {
    @Override
    public String answer(BusbarDriverPlugin driver) {
      Roster roster = of(driver).rosters.get(key);
      if (roster == null) {
        return "";
      }
      String mistake = roster.leave(rank, lastCalls, tally, failure);
      if (roster.haveAllLeft()) {
        of(driver).rosters.remove(key);
      }
      return mistake == null ? "" : mistake;
    }
  }

  private static final int REMEMBERED_ATTEMPTS = 1024;

  private final Map<Key, Roster> rosters = new ConcurrentHashMap<>();

  /** The stage and number of recent attempts, whose ranks may still be asking to join. */
  private final Set<List<Integer>> completed = new LinkedHashSet<>();

  /** Forgets the groups whose ranks died without leaving. */
  @Override
  public synchronized void onStageCompleted(SparkListenerStageCompleted event) {
    StageInfo stage = event.stageInfo();
    completed.add(List.of(stage.stageId(), stage.attemptNumber()));
    if (completed.size() > REMEMBERED_ATTEMPTS) {
      completed.remove(completed.iterator().next());
    }
    rosters
        .keySet()
        .removeIf(key -> key.stage == stage.stageId() && key.attempt == stage.attemptNumber());
  }

  /** Returns a group's roster, or null once its stage has ended. */
  synchronized @Nullable Roster open(Key key) {
    return completed.contains(List.of(key.stage, key.attempt))
        ? null
        : rosters.computeIfAbsent(key, k -> new Roster(k.size));
  }

  /** Spark does not end the other tasks of a gang when one fails, so they must be told. */
  private static Roster.Verdict withGang(BusbarDriverPlugin driver, Key key, Roster.Verdict verdict) {
    return key.gangTry == null || verdict.failure() != null
        ? verdict
        : new Roster.Verdict(
            Gangs.of(driver).failureOf(key.gangTry), verdict.missing(), verdict.members());
  }

  private static Roster.Verdict ended(int rank) {
    return new Roster.Verdict("the stage has ended.", Roster.Missing.of(rank), List.of());
  }

  private static Rosters of(BusbarDriverPlugin driver) {
    return driver.service(Rosters.class, Rosters::new);
  }
}
