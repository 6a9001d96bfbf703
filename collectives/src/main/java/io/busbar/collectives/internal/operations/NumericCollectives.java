package io.busbar.collectives.internal.operations;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.engine.RankMessenger;
import io.busbar.collectives.internal.engine.Reducer;
import io.busbar.collectives.internal.engine.ScheduleEngine;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.MessageCounts;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.BlockLayout;
import io.busbar.collectives.internal.schedule.Placement;
import io.busbar.collectives.internal.schedule.Planner;
import io.busbar.collectives.internal.schedule.Range;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The collectives on numbers. Each asks the {@link Planner} for a schedule, and has the {@link
 * ScheduleEngine} run it. The arguments have been checked by then. Not thread-safe.
 */
public final class NumericCollectives implements AutoCloseable {
  /** The operator of a schedule that reduces nothing. */
  private static final ReduceOp UNUSED = ReduceOp.SUM;

  private static final int ALL_ON_DEVICE = 1;
  private static final int NONE_ON_DEVICE = 2;

  private final Group group;
  private final RankResources resources;
  private final RankMessenger messenger;
  private final Tuning tuning;
  private final Reducer reducer = new Reducer();
  private final ScheduleEngine engine;
  private final SharedGpuCollectives sharedGpu;

  // These are made on first use, since a point-to-point queue needs neither.
  private @Nullable Planner planner;
  private RankResources.@Nullable Codec codec;

  private boolean knowsCosts;
  private boolean closed;
  private long notedBytes;

  public NumericCollectives(RankMessenger messenger, RankResources resources) {
    this.messenger = messenger;
    this.resources = resources;
    group = messenger.group;
    tuning = resources.tuning();
    engine = new ScheduleEngine(messenger, resources, reducer);
    sharedGpu = new SharedGpuCollectives(this, resources);
  }

  public Group group() {
    return group;
  }

  public MessageCounts messageCounts(@Nullable CollectiveCall latest) {
    return messenger.messageCounts(latest);
  }

  public Planner planner() {
    if (planner == null) {
      planner = new Planner(group.rank(), group.topology(), tuning);
    }
    return planner;
  }

  /** Records, for the metrics, the bytes of a call that its operands lack, as in one on objects. */
  public void notePayload(long bytes) {
    notedBytes = bytes;
  }

  public long takeNotedBytes() {
    long bytes = notedBytes;
    notedBytes = 0;
    return bytes;
  }

  RankResources.Codec codec() {
    if (codec == null) {
      codec = resources.newCodec();
    }
    return codec;
  }

  public void allReduce(CollectiveCall call, Elements data, ReduceOp op) throws IOException {
    if (planner().isSmall(data.bytes())) {
      Schedule schedule =
          engine.allRanksAreLocal()
              ? planner().smallAllReduceOnOneHost(data.count())
              : planner().smallAllReduce(data.count());
      engine.runSmall(ScheduleEngine.SmallCall.ALL_REDUCE, call, schedule, data, data, op);
      reducer.finish(op, data, group.size());
      return;
    }
    agreeOnCosts(call);
    Placement placement = placementIfLarge(call, data);
    if (!placement.hasDevices() || !sharedGpu.allReduce(call, data, op, placement)) {
      allReduceByMessages(call, data, op, placement);
    }
  }

  /**
   * Returns the size of the windows in which a large allreduce moves through host memory, or 0 if
   * the group has GPUs, with which it depends on the call.
   */
  public long hostWindowBytes() {
    return group.topology().anyGpu() ? 0 : planner().allReduceWindowBytes(Placement.HOST);
  }

  /** Runs the next windows of a large allreduce. Only the last of the call may be shorter. */
  public void allReduceWindows(CollectiveCall call, Elements windows, ReduceOp op)
      throws IOException {
    agreeOnCosts(call);
    allReduceByMessages(call, windows, op, Placement.HOST);
  }

  private void agreeOnCosts(CollectiveCall call) throws IOException {
    if (!knowsCosts && planner().choosesByCost()) {
      planner().setCosts(CostProbe.agree(this, call, (int) tuning.networkChunkBytes()));
      knowsCosts = true;
    }
  }

  void allReduceByMessages(CollectiveCall call, Elements data, ReduceOp op, Placement agreed)
      throws IOException {
    boolean prefersHost = planner().prefersHost(data.bytes());
    if (prefersHost && data.onDevice()) {
      try (PooledBuffer pinned = resources.poolOf(MemoryKind.PINNED).allocate(data.bytes())) {
        Elements copy = Elements.ofBuffer(pinned, data.type());
        copy.copyFrom(data);
        allReduceByMessages(call, copy, op, agreed);
        data.copyFrom(copy);
      }
      return;
    }
    Placement placement = prefersHost ? Placement.HOST : agreed;
    boolean onDevice = placement == Placement.DEVICE;
    inWindows(
        data,
        planner().allReduceWindowBytes(placement),
        window -> {
          int width = window.type().bytes();
          if (op == ReduceOp.AVERAGE && placement == Placement.HOST) {
            run(call, planner().average(window.count(), width), window, window, op, placement);
          } else {
            Schedule schedule = planner().allReduce(window.count(), width, onDevice);
            run(call, schedule, window, window, op, placement);
            reducer.finish(op, window, group.size());
          }
        });
  }

  /**
   * An allreduce among the leaders of {@code GpuGroups}, each of which holds the sum of its group.
   */
  void allReduceAmong(
      List<Integer> ranks, CollectiveCall call, Elements data, ReduceOp op, Placement placement)
      throws IOException {
    Schedule schedule = planner().allReduceAmong(ranks, data.count(), data.type().bytes());
    run(call, schedule, data, data, op, placement);
    reducer.finish(op, data, group.size());
  }

  public void broadcast(CollectiveCall call, Elements data, int root) throws IOException {
    Placement placement = placementIfLarge(call, data);
    inWindows(
        data,
        treeWindowBytes(placement),
        window ->
            run(
                call,
                planner().broadcast(root, window.count(), streams(data)),
                window,
                window,
                UNUSED,
                placement));
  }

  public void reduce(CollectiveCall call, Elements data, ReduceOp op, int root) throws IOException {
    Placement placement = placementIfLarge(call, data);
    if (placement == Placement.DEVICE && sharedGpu.reduce(call, data, op, root)) {
      return;
    }
    inWindows(
        data,
        treeWindowBytes(placement),
        window -> {
          Schedule schedule = planner().reduce(root, window.count(), streams(data));
          if (group.rank() == root || schedule.copy() == null) {
            run(call, schedule, window, window, op, placement);
            return;
          }
          try (PooledBuffer partial = resources.scratch(data.onDevice(), window.bytes())) {
            run(call, schedule, window, Elements.ofBuffer(partial, data.type()), op, placement);
          }
        });
    if (group.rank() == root) {
      reducer.finish(op, data, group.size());
    }
  }

  public void scan(CollectiveCall call, Elements data, ReduceOp op) throws IOException {
    Placement placement = placementIfLarge(call, data);
    inWindows(
        data,
        treeWindowBytes(placement),
        window -> run(call, planner().scan(window.count()), window, window, op, placement));
    reducer.finish(op, data, group.rank() + 1);
  }

  public void allGather(CollectiveCall call, Elements mine, Elements all, BlockLayout blocks)
      throws IOException {
    if (all.bytes() <= tuning.slotBytes()) {
      engine.runSmall(
          ScheduleEngine.SmallCall.ALL_GATHER,
          call,
          planner().allGather(blocks, true),
          mine,
          all,
          UNUSED);
    } else {
      run(
          call,
          planner().allGather(blocks, false),
          mine,
          all,
          UNUSED,
          placementOf(call, mine, all));
    }
  }

  public void reduceScatter(
      CollectiveCall call, Elements all, Elements mine, BlockLayout blocks, ReduceOp op)
      throws IOException {
    Placement placement =
        all.bytes() > tuning.slotBytes() ? placementOf(call, all, mine) : Placement.UNKNOWN;
    if (placement != Placement.DEVICE || !sharedGpu.reduceScatter(call, all, mine, blocks, op)) {
      run(call, planner().reduceScatter(blocks), all, mine, op, placement);
      reducer.finish(op, mine, group.size());
    }
  }

  /** Runs a gather, scatter or all-to-all, in which only the two ends of a block know its size. */
  public void exchange(CollectiveCall call, Schedule schedule, Elements input, Elements output)
      throws IOException {
    run(call, schedule, input, output, UNUSED, placementOf(call, input, output));
  }

  /** Sends all of {@code out} to some ranks, and fills {@code in} from one, unless that is -1. */
  void sendReceive(CollectiveCall call, Elements out, List<Integer> to, Elements in, int from)
      throws IOException {
    sendReceive(call, out, to, in, from, Placement.UNKNOWN);
  }

  public void pointToPoint(CollectiveCall call, Elements data, int other) throws IOException {
    Placement placement = Placement.UNKNOWN;
    if (group.topology().anyGpu() && data.bytes() > tuning.slotBytes()) {
      byte[] theirs = new byte[1];
      sendReceive(
          call,
          flag(new byte[] {(byte) (data.onDevice() ? 1 : 0)}),
          List.of(other),
          flag(theirs),
          other);
      if (data.onDevice() != (theirs[0] == 1)) {
        placement = Placement.MIXED;
      } else if (data.onDevice()) {
        placement = Placement.DEVICE;
      }
    }
    boolean sends = call.operation() == CollectiveCall.Operation.SEND;
    sendReceive(
        call, data, sends ? List.of(other) : List.of(), data, sends ? -1 : other, placement);
    if (data.bytes() > tuning.slotBytes()) {
      engine.releaseStaging(); // Each peer has an engine, so their staging buffers would add up.
    }
  }

  /** Frees the device memory that the last call staged its chunks in. */
  public void trim() {
    engine.releaseDeviceStaging();
  }

  @Override
  public void close() {
    if (closed) {
      return;
    }
    closed = true;
    engine.close();
    reducer.close();
    sharedGpu.close();
  }

  private void sendReceive(
      CollectiveCall call,
      Elements out,
      List<Integer> to,
      Elements in,
      int from,
      Placement placement)
      throws IOException {
    List<Schedule.Step> steps = new ArrayList<>();
    to.forEach(rank -> steps.add(Schedule.sendInput(rank, new Range(0, out.count()))));
    if (from >= 0) {
      steps.add(Schedule.receive(from, new Range(0, in.count())));
    }
    run(call, Schedule.of(steps), out, in, UNUSED, placement);
  }

  private void run(
      CollectiveCall call,
      Schedule schedule,
      Elements input,
      Elements output,
      ReduceOp op,
      Placement placement)
      throws IOException {
    // Ring buffers and sockets take no device memory, and serve only the queue of the collectives.
    boolean mayPoll =
        (placement == Placement.HOST || !group.topology().anyGpu())
            && !call.operation().isPointToPoint();
    long chunkBytes = tuning.chunkBytes(group.topology(), placement);
    // Polled chunks are reduced before messages, so the order of a sum would depend on placement.
    mayPoll = mayPoll && (!tuning.deterministic() || engine.allRanksAreLocal());
    engine.run(call, schedule, input, output, op, chunkBytes, mayPoll);
  }

  private Placement placementIfLarge(CollectiveCall call, Elements data) throws IOException {
    return data.bytes() > tuning.slotBytes() ? placementOf(call, data, data) : Placement.UNKNOWN;
  }

  /**
   * Agrees with all ranks on where their data is. Both ends must cut a step alike, and GPUs want
   * far larger chunks than CPU caches do.
   */
  private Placement placementOf(CollectiveCall call, Elements input, Elements output)
      throws IOException {
    if (!group.topology().anyGpu()) {
      return Placement.HOST;
    }
    boolean all =
        (input.onDevice() || input.count() == 0) && (output.onDevice() || output.count() == 0);
    boolean none = !input.onDevice() && !output.onDevice();
    byte[] agreed = {(byte) ((all ? ALL_ON_DEVICE : 0) | (none ? NONE_ON_DEVICE : 0))};
    allReduceAnd(call, agreed);
    if ((agreed[0] & NONE_ON_DEVICE) != 0) {
      return Placement.HOST;
    }
    return agreed[0] == ALL_ON_DEVICE ? Placement.DEVICE : Placement.MIXED;
  }

  /** Returns whether every rank has passed true. All ranks must call this. */
  boolean isTrueOnAllRanks(CollectiveCall call, boolean condition) throws IOException {
    byte[] all = {(byte) (condition ? 1 : 0)};
    allReduceAnd(call, all);
    return all[0] == 1;
  }

  private void allReduceAnd(CollectiveCall call, byte[] bits) throws IOException {
    Elements flag = flag(bits);
    engine.runSmall(
        ScheduleEngine.SmallCall.ALL_REDUCE,
        call,
        planner().smallAllReduce(1),
        flag,
        flag,
        ReduceOp.AND);
  }

  private static Elements flag(byte[] value) {
    return Elements.ofArray(value, DataType.BYTE, 1);
  }

  private long treeWindowBytes(Placement placement) {
    return (placement == Placement.DEVICE ? 1 : ScheduleEngine.DEPTH)
        * tuning.chunkBytes(group.topology(), placement);
  }

  /**
   * Returns whether the payload is so large that a tree should be pipelined, and bandwidth matters
   * more than depth.
   */
  private boolean streams(Elements data) {
    return data.bytes() > 2L * ScheduleEngine.DEPTH * tuning.networkChunkBytes();
  }

  interface WindowWork {
    void run(Elements window) throws IOException;
  }

  /** An empty call runs one window too, so that the ranks check that they agree. */
  static void inWindows(Elements data, long windowBytes, WindowWork work) throws IOException {
    long done = 0;
    do {
      long count = Math.min(windowBytes / data.type().bytes(), data.count() - done);
      work.run(data.part(done, count));
      done += count;
    } while (done < data.count());
  }
}
