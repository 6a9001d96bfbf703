package io.busbar.collectives.spark;

import io.busbar.collectives.internal.Call;
import io.busbar.collectives.internal.Roster;
import io.busbar.plugin.internal.DriverCall;
import io.busbar.plugin.internal.DriverSide;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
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
   * @param opened counts the communicators that each task has opened
   * @param splits which part of that communicator it is, or nothing
   */
  record Key(int stage, int attempt, int opened, String splits, int size) implements Serializable {}

  record Join(Key key, int rank, Roster.Member member) implements DriverCall<Roster.Verdict> {
    @Override
    public Roster.Verdict answer(DriverSide driver) {
      return rosters(driver).computeIfAbsent(key, k -> new Roster(k.size)).join(rank, member);
    }
  }

  record Waiting(Key key, int rank, Call call) implements DriverCall<Roster.Verdict> {
    @Override
    public Roster.Verdict answer(DriverSide driver) {
      Roster roster = rosters(driver).get(key);
      return roster != null
          ? roster.waiting(rank, call)
          : new Roster.Verdict("the stage has ended.", List.of(), List.of());
    }
  }

  record Leave(Key key, int rank, List<Call> lastCalls, @Nullable String failure)
      implements DriverCall<Boolean> {
    @Override
    public Boolean answer(DriverSide driver) {
      rosters(driver)
          .computeIfPresent(
              key, (k, roster) -> roster.leave(rank, lastCalls, failure) ? null : roster);
      return true;
    }
  }

  private final Map<Key, Roster> rosters = new ConcurrentHashMap<>();

  /** Forgets the groups whose ranks died without leaving. */
  @Override
  public void onStageCompleted(SparkListenerStageCompleted completed) {
    StageInfo stage = completed.stageInfo();
    rosters
        .keySet()
        .removeIf(key -> key.stage == stage.stageId() && key.attempt == stage.attemptNumber());
  }

  private static Map<Key, Roster> rosters(DriverSide driver) {
    return driver.service(Rosters.class, Rosters::new).rosters;
  }
}
