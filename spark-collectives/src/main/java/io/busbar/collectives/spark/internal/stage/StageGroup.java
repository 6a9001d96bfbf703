package io.busbar.collectives.spark.internal.stage;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.internal.communicator.TaskScope;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.GroupCoordinator;
import io.busbar.collectives.internal.group.MessageCounts;
import io.busbar.collectives.internal.group.RankEndpoint;
import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.collectives.internal.schedule.Topology;
import io.busbar.collectives.spark.internal.gang.GangMember;
import io.busbar.plugin.internal.DriverRpc;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The {@link Group} of the tasks of one attempt of a barrier stage or a gang, or of a split of
 * them. They find each other through the driver plugin, because Spark's own {@code barrier()} and
 * {@code allGather()} poll only once a second.
 */
public final class StageGroup implements Group {
  private static final Logger LOG = LoggerFactory.getLogger(StageGroup.class);
  private static final long MIN_JOIN_PAUSE_NANOS = TimeUnit.MICROSECONDS.toNanos(500);
  private static final long MAX_JOIN_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  /** How many communicators each running task has opened. */
  private static final Map<TaskContext, Integer> OPENED =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final TaskContext task;
  private final ExecutorRuntime runtime;
  private final GroupCoordinators.Key key;
  private final int rank;
  private final @Nullable Address[] addresses;

  // Set once, before any call.
  private List<GroupCoordinator.Member> members = List.of();
  private @Nullable Topology topology;

  private StageGroup(
      TaskContext task, ExecutorRuntime runtime, GroupCoordinators.Key key, int rank) {
    this.task = task;
    this.runtime = runtime;
    this.key = key;
    this.rank = rank;
    addresses = new Address[key.size()];
  }

  public static Communicator open(TaskContext task, ExecutorRuntime runtime) {
    GangMember member = GangMember.of(task);
    OPENED.merge(task, 1, Integer::sum);
    return member == null
        ? open(task, runtime, "", task.partitionId(), task.numPartitions())
        : open(task, runtime, "", member.rank(), member.size());
  }

  /**
   * Joins those of the stage's tasks that give the same name, after as many calls of {@link
   * #open(TaskContext, ExecutorRuntime)}. Unlike a split, it needs no call of the others.
   */
  public static Communicator openNamed(
      TaskContext task, ExecutorRuntime runtime, String name, int rank, int size) {
    return open(task, runtime, name + " in ", rank, size);
  }

  private static Communicator open(
      TaskContext task, ExecutorRuntime runtime, String part, int rank, int size) {
    GangMember member = GangMember.of(task);
    checkAllRun(task);
    var key =
        new GroupCoordinators.Key(
            task.stageId(),
            task.stageAttemptNumber(),
            member == null ? null : member.gangAttempt(),
            OPENED.getOrDefault(task, 0),
            part,
            size);
    var group = new StageGroup(task, runtime, key, rank);
    var resources = new ExecutorResources(runtime, task);
    var scope = new TaskScope(resources);
    // Open before joining, so that no rank can send to it too early.
    RankEndpoint endpoint = resources.openEndpoint();
    Communicator comm = scope.open(group, endpoint);
    task.addTaskFailureListener(
        (org.apache.spark.util.TaskFailureListener)
            (context, error) -> scope.abort(error.toString()));
    task.addTaskCompletionListener(
        (TaskCompletionListener)
            context -> {
              try {
                scope.close();
              } finally {
                resources.returnMemory();
              }
            });
    try {
      group.join(endpoint);
    } catch (IOException e) {
      scope.abort(String.valueOf(e.getMessage()));
      throw new CollectiveException(
          "Opening a communicator in " + group.name() + ": " + e.getMessage(), e);
    }
    return comm;
  }

  /**
   * Of a barrier stage whose output an earlier job has made, Spark runs only the tasks whose output
   * is lost. When one of those fails, it runs them all.
   */
  private static void checkAllRun(TaskContext task) {
    if (task instanceof BarrierTaskContext barrier
        && barrier.getTaskInfos().length < task.numPartitions()) {
      throw new CollectiveException(
          "Spark runs only "
              + barrier.getTaskInfos().length
              + " of this stage's "
              + task.numPartitions()
              + " ranks, whose output was lost. They fail, so that it runs all again.",
          null);
    }
  }

  @Override
  public String name() {
    return key.splits() + "stage " + key.stage();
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
  public Topology topology() {
    return requireNonNull(topology);
  }

  @Override
  public Address addressOf(int other) throws IOException {
    Address known = addresses[other];
    if (known == null) {
      GroupCoordinator.Member member = members.get(other);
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
  public long[] inboxes() {
    GroupCoordinator.Member self = members.get(rank);
    return members.stream()
        .mapToLong(
            other -> self.inbox() != 0 && other.memory().equals(self.memory()) ? other.inbox() : 0)
        .toArray();
  }

  @Override
  public String describe(int other) {
    return GroupCoordinator.describe(other, members.isEmpty() ? null : members.get(other));
  }

  @Override
  public @Nullable CostModel agreeOnCosts(@Nullable CostModel measured) throws IOException {
    GroupCoordinator.Member first = members.get(0);
    GroupCoordinator.Member far = members.get(topology().farthest());
    LinkCosts.LinkType linkType;
    if (far.executorId().equals(first.executorId())) {
      linkType = LinkCosts.LinkType.IN_AN_EXECUTOR;
    } else if (topology().sharesMemory()) {
      linkType = LinkCosts.LinkType.SHARED_MEMORY;
    } else {
      linkType =
          far.host().equals(first.host())
              ? LinkCosts.LinkType.LOOPBACK
              : LinkCosts.LinkType.NETWORK;
    }
    return runtime.ask(new LinkCosts.Agree(linkType, measured)).costs();
  }

  /** Spark does not interrupt the thread of a task that it kills. */
  @Override
  public void checkNotCancelled() throws IOException {
    if (task.isInterrupted() || Thread.currentThread().isInterrupted()) {
      throw new IOException("the task was cancelled.");
    }
  }

  @Override
  public WaitCheck watch(
      CollectiveCall call, int awaitedRank, SendsInDoubt sends, MessageCounts messageCounts) {
    StallMonitor stall = new StallMonitor(this, runtime.settings(), call.toString());
    return mayHaveLost -> {
      checkNotCancelled();
      if (stall.isReportDue()) {
        stall.check(
            runtime.ask(new GroupCoordinators.Waiting(key, rank, call, sends.get(), messageCounts)),
            awaitedRank,
            mayHaveLost);
      }
    };
  }

  @Override
  public Group part(int splitNumber, int color, int[] ranks, long[] mailboxes, long[] inboxes)
      throws IOException {
    String splits = "color " + color + " of split #" + splitNumber + " in " + key.splits();
    int place = Arrays.stream(ranks).boxed().toList().indexOf(rank);
    var part =
        new StageGroup(
            task,
            runtime,
            new GroupCoordinators.Key(
                key.stage(), key.attempt(), key.gangAttempt(), key.opened(), splits, ranks.length),
            place);
    part.setMembers(
        IntStream.range(0, ranks.length)
            .mapToObj(i -> members.get(ranks[i]).at(mailboxes[i], inboxes[i]))
            .toList());
    runtime.ask(new GroupCoordinators.Join(part.key, place, part.members.get(place)));
    return part;
  }

  @Override
  public void closing(List<CollectiveCall> lastCalls) {
    tell(new GroupCoordinators.Closing(key, rank, lastCalls));
  }

  @Override
  public @Nullable String leave(
      List<CollectiveCall> lastCalls, MessageCounts messageCounts, @Nullable String failure) {
    String mismatch =
        tell(new GroupCoordinators.Leave(key, rank, lastCalls, messageCounts, failure));
    return mismatch == null || mismatch.isEmpty() ? null : mismatch;
  }

  private <R extends Serializable> @Nullable R tell(DriverRpc<R> rpc) {
    try {
      return runtime.ask(rpc);
    } catch (IOException e) {
      LOG.debug("The driver did not hear that {} left {}", describe(rank), name(), e);
      return null;
    }
  }

  private void join(RankEndpoint endpoint) throws IOException {
    var self =
        new GroupCoordinator.Member(
            runtime.env().executorId(),
            runtime.transport().self().name(),
            runtime.env().blockManager().blockManagerId().host(),
            runtime.memoryDomain(),
            runtime.gpus().of(task).uuid(),
            endpoint.mailbox().id(),
            endpoint.inboxName());
    StallMonitor stall = new StallMonitor(this, runtime.settings(), "BarrierCollectives.open()");
    while (true) {
      GroupCoordinator.WaitStatus waitStatus =
          runtime.ask(new GroupCoordinators.Join(key, rank, self));
      if (waitStatus.missing().isEmpty()) {
        setMembers(waitStatus.members());
        return;
      }
      checkNotCancelled();
      stall.check(waitStatus, rank, false);
      LockSupport.parkNanos(
          Math.max(MIN_JOIN_PAUSE_NANOS, Math.min(MAX_JOIN_PAUSE_NANOS, stall.waitedNanos() / 4)));
    }
  }

  private void setMembers(List<GroupCoordinator.Member> all) {
    members = all;
    int[] executors = numbered(GroupCoordinator.Member::executorId);
    int[] hosts = numbered(GroupCoordinator.Member::host);
    boolean sharesMemory =
        Arrays.stream(executors).allMatch(executor -> executor == 0)
            || (Arrays.stream(hosts).allMatch(host -> host == 0)
                && all.stream().noneMatch(member -> member.memory().isEmpty()));
    int[] gpus = numbered(GroupCoordinator.Member::gpu);
    Arrays.setAll(gpus, other -> all.get(other).gpu().isEmpty() ? Topology.NO_GPU : gpus[other]);
    boolean stages = runtime.settings().alwaysStagesThroughHost();
    int[] domains =
        numbered(
            member -> stages || member.memory().isEmpty() ? member.executorId() : member.memory());
    topology = Topology.of(executors, hosts, sharesMemory, gpus, domains);
  }

  private int[] numbered(Function<GroupCoordinator.Member, String> place) {
    Map<String, Integer> numbers = new HashMap<>();
    return members.stream()
        .map(place)
        .mapToInt(name -> numbers.computeIfAbsent(name, n -> numbers.size()))
        .toArray();
  }
}
