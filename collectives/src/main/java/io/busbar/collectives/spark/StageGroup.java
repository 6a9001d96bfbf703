package io.busbar.collectives.spark;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.internal.Call;
import io.busbar.collectives.internal.Group;
import io.busbar.collectives.internal.GroupCommunicator;
import io.busbar.collectives.internal.Memory;
import io.busbar.collectives.internal.Planner;
import io.busbar.collectives.internal.Roster;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.Pool;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.Settings;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The tasks of one attempt of a barrier stage, as a {@link Group}. They meet through the driver
 * plugin, because Spark's own {@code barrier()} and {@code allGather()} poll once a second.
 */
final class StageGroup implements Group, Memory {
  private static final Logger LOG = LoggerFactory.getLogger(StageGroup.class);

  private static final long REPORT_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long MAX_WARNING_NANOS = TimeUnit.MINUTES.toNanos(1);
  private static final long MIN_JOIN_PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(500);
  private static final long MAX_JOIN_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
  private static final int MAX_RANKS_NAMED = 10;

  /** How many communicators each running task has opened. */
  private static final Map<TaskContext, Integer> OPENED =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final BarrierTaskContext task;
  private final ExecutorRuntime runtime;
  private final Rosters.Key key;
  private final int rank;
  private final long timeoutNanos;
  private final long warningNanos;
  private final @Nullable Address[] addresses;
  private List<Roster.Member> members = List.of();
  private long lastReport = System.nanoTime();
  private long lastWarning = lastReport;

  private StageGroup(BarrierTaskContext task, ExecutorRuntime runtime) {
    this.task = task;
    this.runtime = runtime;
    key =
        new Rosters.Key(
            task.stageId(),
            task.stageAttemptNumber(),
            OPENED.merge(task, 1, Integer::sum) - 1,
            task.numPartitions());
    rank = task.partitionId();
    timeoutNanos = runtime.settings().collectivesTimeout().toNanos();
    warningNanos =
        Math.min(
            MAX_WARNING_NANOS, Math.min(timeoutNanos / 4, runtime.settings().timeout().toNanos()));
    addresses = new Address[key.size()];
  }

  static Communicator open(BarrierTaskContext task, ExecutorRuntime runtime) {
    StageGroup group = new StageGroup(task, runtime);
    // Open before joining, so that no rank can send to it too early.
    Mailbox mailbox = runtime.transport().open("collectives");
    var comm = new GroupCommunicator(group, mailbox, group, Planner.DEFAULT);
    task.addTaskFailureListener(
        (org.apache.spark.util.TaskFailureListener)
            (context, error) -> comm.abort(error.toString()));
    task.addTaskCompletionListener(
        (TaskCompletionListener)
            context -> {
              comm.close();
              comm.closeBuffers();
              group.returnMemory();
            });
    try {
      group.join(mailbox.id());
    } catch (IOException e) {
      comm.abort(String.valueOf(e.getMessage()));
      throw new CollectiveException(
          "Opening a communicator in " + group.name() + ": " + e.getMessage(), e);
    }
    return comm;
  }

  @Override
  public String name() {
    return "stage " + key.stage();
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public int size() {
    return key.size();
  }

  @Override
  public Address addressOf(int other) throws IOException {
    Address known = addresses[other];
    if (known == null) {
      Roster.Member member = members.get(other);
      Peer peer = runtime.peers().find(List.of(member.executorId())).get(member.executorId());
      if (peer == null) {
        throw new IOException(describe(other) + " has lost its executor.");
      }
      known = new Address(peer, member.mailbox());
      addresses[other] = known;
    }
    return known;
  }

  @Override
  public String describe(int other) {
    return Roster.describe(other, members.isEmpty() ? null : members.get(other));
  }

  @Override
  public void whileWaiting(Call call, int awaitedRank, long waitedNanos) throws IOException {
    checkNotKilled();
    long now = System.nanoTime();
    if (waitedNanos >= REPORT_NANOS && now - lastReport >= REPORT_NANOS) {
      lastReport = now;
      Roster.Verdict verdict = runtime.ask(new Rosters.Waiting(key, rank, call));
      judge(
          verdict.failure(),
          verdict.missing().isEmpty() ? List.of(awaitedRank) : verdict.missing(),
          call.toString(),
          waitedNanos);
    }
  }

  @Override
  public void leave(@Nullable Call lastCall, @Nullable String failure) {
    try {
      runtime.ask(new Rosters.Leave(key, rank, lastCall, failure));
    } catch (IOException e) {
      LOG.debug("The driver did not hear that {} left {}", describe(rank), name(), e);
    }
  }

  @Override
  public boolean hasGpu() {
    return runtime.gpu().gpu() != null;
  }

  @Override
  public Pool poolOf(MemoryKind kind) {
    return switch (kind) {
      case HOST -> runtime.sharedPool();
      case PINNED -> runtime.gpu().require().pinnedPool();
      case DEVICE -> runtime.gpu().require().devicePool();
    };
  }

  /**
   * Gives back the slabs behind users' large buffers, which later tasks may need for other ends.
   */
  private void returnMemory() {
    for (MemoryKind kind : hasGpu() ? List.of(MemoryKind.values()) : List.of(MemoryKind.HOST)) {
      if (poolOf(kind).reservedBytes() > runtime.settings().transferBytes()) {
        poolOf(kind).trim();
      }
    }
  }

  private void join(long mailbox) throws IOException {
    var self =
        new Roster.Member(runtime.env().executorId(), runtime.transport().self().name(), mailbox);
    long start = System.nanoTime();
    while (true) {
      Roster.Verdict verdict = runtime.ask(new Rosters.Join(key, rank, self));
      if (verdict.missing().isEmpty()) {
        members = verdict.members();
        return;
      }
      long waited = System.nanoTime() - start;
      checkNotKilled();
      judge(verdict.failure(), verdict.missing(), "BarrierCollectives.open()", waited);
      LockSupport.parkNanos(
          Math.max(MIN_JOIN_PAUSE_NANOS, Math.min(MAX_JOIN_PAUSE_NANOS, waited / 4)));
    }
  }

  /** Spark does not interrupt the thread of a task that it kills. */
  private void checkNotKilled() throws IOException {
    if (task.isInterrupted() || Thread.currentThread().isInterrupted()) {
      throw new IOException("the task was cancelled.");
    }
  }

  private void judge(@Nullable String failure, List<Integer> missing, String call, long waitedNanos)
      throws IOException {
    if (failure != null) {
      throw new IOException(failure);
    }
    long now = System.nanoTime();
    if (waitedNanos < timeoutNanos
        && (waitedNanos < warningNanos || now - lastWarning < warningNanos)) {
      return;
    }
    lastWarning = now;
    String stall =
        describe(rank)
            + " has waited "
            + TimeUnit.NANOSECONDS.toSeconds(waitedNanos)
            + " s in "
            + call
            + " for "
            + missing.stream()
                .limit(MAX_RANKS_NAMED)
                .map(this::describe)
                .collect(Collectors.joining(", "))
            + (missing.size() > MAX_RANKS_NAMED
                ? " and " + (missing.size() - MAX_RANKS_NAMED) + " more"
                : "");
    if (waitedNanos >= timeoutNanos) {
      throw new IOException(
          stall
              + ". If ranks may be so far apart, raise "
              + Settings.COLLECTIVES_TIMEOUT.key()
              + ".");
    }
    LOG.warn("In {}, {}.", name(), stall);
  }
}
