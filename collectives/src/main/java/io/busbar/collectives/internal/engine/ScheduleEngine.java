package io.busbar.collectives.internal.engine;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.PolledSockets;
import java.io.IOException;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs any {@link Schedule} for one rank. Not thread-safe.
 *
 * <p>It cuts each step into chunks, of which a few are in flight at once. So transfers overlap with
 * reductions, and the extra memory does not grow with the payload. Each step goes over one {@link
 * Channel}:
 *
 * <ul>
 *   <li>{@link ShmChannel}, if its peer is on this host and the data is in host memory;
 *   <li>else {@link TcpChannel}, if the data is in host memory, and TCP is the only way to the
 *       peer;
 *   <li>else {@link OneSidedChannel}, in a small allreduce or allgather;
 *   <li>else {@link MessageChannel}.
 * </ul>
 */
public final class ScheduleEngine implements AutoCloseable {
  /** How many chunks of a step are in flight at once. */
  public static final int DEPTH = 3;

  /** The calls that one-sided writes can serve. All schedules of one kind have the same peers. */
  public enum SmallCall {
    ALL_REDUCE,
    ALL_GATHER
  }

  private final RankMessenger messenger;
  private final RankResources resources;
  private final Reducer reducer;
  private final MessageChannel messages;
  private final Set<SmallCall> hasSlots = EnumSet.noneOf(SmallCall.class);
  private Chunk[] chunks = new Chunk[0];

  // These are made on first use, since the engine of a point-to-point queue needs none of them.
  private @Nullable ShmChannel shm;
  private @Nullable TcpChannel tcp;
  private @Nullable OneSidedChannel oneSided;
  private @Nullable PooledBuffer hostCopy;

  /**
   * The channels of one run.
   *
   * @param local for the steps that it reaches and suits, if there is one
   * @param tcp likewise
   * @param remote for all other steps, if there are any
   */
  private record Channels(
      @Nullable ShmChannel local,
      @Nullable TcpChannel tcp,
      @Nullable Channel remote,
      long chunkBytes) {}

  public ScheduleEngine(RankMessenger messenger, RankResources resources, Reducer reducer) {
    this.messenger = messenger;
    this.resources = resources;
    this.reducer = reducer;
    messages = new MessageChannel(messenger, resources);
  }

  /** Returns whether this rank shares memory with every other. */
  public boolean allRanksAreLocal() {
    return shm().reachesEveryone();
  }

  /**
   * Returns when the output holds the result, on the GPU too. The input may be the output.
   *
   * @param mayPoll whether steps may go through shared memory or over the rank's own sockets; all
   *     ranks must pass the same
   */
  public void run(
      CollectiveCall call,
      Schedule schedule,
      Elements input,
      Elements output,
      ReduceOp op,
      long chunkBytes,
      boolean mayPoll)
      throws IOException {
    var run = new ScheduleRun(call, input, output, op, reducer);
    if (mayPoll
        && allRanksAreLocal()
        && shm().suits(call, Math.max(input.bytes(), output.bytes()))) {
      messenger.group.checkNotCancelled();
      runInSharedMemory(run, schedule);
    } else {
      TcpChannel sockets = mayPoll ? tcp() : null;
      sockets = sockets != null && sockets.suits(call) ? sockets : null;
      runByMessages(
          run, schedule, new Channels(mayPoll ? shm() : null, sockets, messages, chunkBytes));
    }
  }

  /**
   * As {@link #run}, for a call whose whole output fits a one-sided slot. Device memory is worked
   * on in a copy on the host, since launching a kernel would take longer.
   */
  public void runSmall(
      SmallCall kind,
      CollectiveCall call,
      Schedule schedule,
      Elements input,
      Elements output,
      ReduceOp op)
      throws IOException {
    Elements onHost = output.onDevice() ? hostCopyOf(output, schedule) : output;
    var run = new ScheduleRun(call, input, onHost, op, reducer);
    long slotBytes = resources.tuning().slotBytes();
    if (allRanksAreLocal()) {
      runInSharedMemory(run, schedule);
    } else if (hasSlots.add(kind)) {
      // No rank finishes this first call before all have entered it, and so have exposed their
      // slots.
      exposeSlots(schedule);
      runByMessages(run, schedule, new Channels(shm(), tcp(), messages, slotBytes));
    } else {
      oneSided().beginCall();
      execute(run, schedule, new Channels(shm(), tcp(), oneSided(), slotBytes));
    }
    output.copyFrom(onHost);
  }

  public void releaseDeviceStaging() {
    messages.releaseDeviceStaging();
  }

  public void releaseStaging() {
    messages.close();
  }

  @Override
  public void close() {
    messages.close();
    if (oneSided != null) {
      oneSided.close();
    }
    if (tcp != null) {
      tcp.close();
    }
    if (shm != null) {
      shm.close();
    }
    if (hostCopy != null) {
      hostCopy.close();
    }
  }

  /** The ring buffers bound what is in flight, so each step is one chunk. */
  private void runInSharedMemory(ScheduleRun run, Schedule schedule) throws IOException {
    execute(run, schedule, new Channels(shm(), null, null, Long.MAX_VALUE));
  }

  private void runByMessages(ScheduleRun run, Schedule schedule, Channels channels)
      throws IOException {
    try {
      execute(run, schedule, channels);
    } catch (IOException | RuntimeException | Error e) {
      releaseStaging(); // A link may still be using those buffers, so no other call may.
      throw e;
    }
    if (run.output().onDevice()) {
      requireNonNull(run.output().buffer()).awaitReadable();
    }
  }

  private void execute(ScheduleRun run, Schedule schedule, Channels channels) throws IOException {
    Schedule.Copy copy = schedule.copy();
    if (copy != null) {
      long count = copy.from().count();
      run.output().part(copy.to(), count).copyFrom(run.input().part(copy.from().start(), count));
    }
    List<Schedule.Round> rounds = schedule.rounds();
    for (int i = 0; i < rounds.size(); i++) {
      runRound(run, rounds.get(i), channels);
    }
  }

  /**
   * Polled chunks go before remote receives, since their peers get nothing while this rank waits
   * for a message.
   */
  private void runRound(ScheduleRun run, Schedule.Round round, Channels channels)
      throws IOException {
    Channel remote = channels.remote;
    if (remote != null) {
      messenger.group.checkNotCancelled();
    }
    // A peer that reads the output in place must have done so before a reduction changes it.
    boolean sendsFirst = remote != null && round.inPlace() && remote.sendsWithoutCopy(run);
    long count = chunksOfLongestStep(run, round.steps(), channels.chunkBytes);
    for (long number = 0, started = 0; number < count; number++) {
      for (; started < Math.min(count, number + DEPTH); started++) {
        start(run, round.steps(), started, channels, !sendsFirst);
      }
      if (round.averages()) {
        divideInLastReduction(round.steps(), number);
      }
      if (sendsFirst) {
        finish(run, round, number, Chunk.Phase.REMOTE_SEND);
      }
      finish(run, round, number, Chunk.Phase.POLLED);
      if (remote != null) {
        finish(run, round, number, Chunk.Phase.REMOTE_RECEIVE);
        finish(run, round, number, Chunk.Phase.REMOTE_SEND);
      }
    }
  }

  /** The reductions of one phase are made in the order of their steps. */
  private void divideInLastReduction(List<Schedule.Step> steps, long number) {
    Chunk last = null;
    for (int i = 0, first = firstChunk(steps, number); i < steps.size(); i++) {
      Chunk chunk = chunks[first + i];
      if (steps.get(i).action() == Schedule.Action.REDUCE
          && chunk.isPending()
          && (last == null
              || last.isPendingIn(Chunk.Phase.POLLED)
              || chunk.isPendingIn(Chunk.Phase.REMOTE_RECEIVE))) {
        last = chunk;
      }
    }
    if (last != null) {
      last.divisor = messenger.group.size();
    }
  }

  private static long chunksOfLongestStep(
      ScheduleRun run, List<Schedule.Step> steps, long chunkBytes) {
    long longest = 0;
    for (int i = 0; i < steps.size(); i++) {
      longest = Math.max(longest, run.bytesOf(steps.get(i)));
    }
    return longest <= chunkBytes ? 1 : (longest - 1) / chunkBytes + 1;
  }

  /**
   * Starts each step's chunk of this number. An empty step has one chunk, so that it is checked.
   */
  private void start(
      ScheduleRun run, List<Schedule.Step> steps, long number, Channels channels, boolean mayBorrow)
      throws IOException {
    if (chunks.length < DEPTH * steps.size()) {
      chunks = new Chunk[DEPTH * steps.size()];
      Arrays.setAll(chunks, Chunk::new);
    }
    ShmChannel local = channels.local;
    Channel remote = channels.remote;
    long from = number * channels.chunkBytes;
    for (int i = 0, first = firstChunk(steps, number); i < steps.size(); i++) {
      Schedule.Step step = steps.get(i);
      Chunk chunk = chunks[first + i];
      long bytes = run.bytesOf(step);
      chunk.reset(from, Math.min(bytes, from + channels.chunkBytes), number == 0 || from < bytes);
      if (!chunk.isPending()) {
        continue;
      }
      if (remote == null
          || (local != null && local.reaches(step.peer()) && local.suits(run.call(), bytes))) {
        chunk.assign(requireNonNull(local), Chunk.Phase.POLLED);
      } else if (channels.tcp != null && channels.tcp.reaches(step.peer())) {
        chunk.assign(channels.tcp, Chunk.Phase.POLLED);
      } else {
        chunk.assign(
            remote, step.action().sends() ? Chunk.Phase.REMOTE_SEND : Chunk.Phase.REMOTE_RECEIVE);
        chunk.mayBorrow = mayBorrow;
      }
      chunk.channel().start(run, step, chunk);
    }
  }

  /**
   * Advances one phase's chunks in turn until all are whole. A reduction stays behind the sends of
   * its range and behind the reductions before it, so every byte is combined in the schedule's
   * order.
   */
  private void finish(ScheduleRun run, Schedule.Round round, long number, Chunk.Phase phase)
      throws IOException {
    List<Schedule.Step> steps = round.steps();
    int first = firstChunk(steps, number);
    int awaited;
    do {
      awaited = -1;
      boolean hasMoved = false;
      long reducibleUpTo = Long.MAX_VALUE;
      for (int i = 0; i < steps.size(); i++) {
        Chunk chunk = chunks[first + i];
        if (!chunk.isPendingIn(phase)) {
          continue;
        }
        Schedule.Step step = steps.get(i);
        boolean reduces = step.action() == Schedule.Action.REDUCE;
        if (round.repeatsPeers() && isQueuedBehindAnother(steps, i, first, phase)) {
          reducibleUpTo = reduces ? -1 : reducibleUpTo;
          continue;
        }
        if (!reduces || chunk.position() < reducibleUpTo) {
          chunk.holdAt(reduces ? reducibleUpTo : Long.MAX_VALUE);
          hasMoved |= chunk.channel().advance(run, step, chunk);
        }
        if (chunk.isPending()) {
          awaited = awaited >= 0 ? awaited : i;
          if (reduces || (round.inPlace() && step.action().sends())) {
            reducibleUpTo = Math.min(reducibleUpTo, chunk.position());
          }
        }
      }
      if (awaited >= 0 && !hasMoved) {
        chunks[first + awaited].channel().idle(run, steps.get(awaited));
      }
    } while (awaited >= 0);
  }

  /**
   * Returns whether an earlier step with the same peer and direction has not finished its chunk.
   */
  private boolean isQueuedBehindAnother(
      List<Schedule.Step> steps, int index, int first, Chunk.Phase phase) {
    Schedule.Step step = steps.get(index);
    for (int i = 0; i < index; i++) {
      Schedule.Step other = steps.get(i);
      if (chunks[first + i].isPendingIn(phase)
          && other.peer() == step.peer()
          && other.action().sends() == step.action().sends()) {
        return true;
      }
    }
    return false;
  }

  private static int firstChunk(List<Schedule.Step> steps, long number) {
    return (int) (number % DEPTH) * steps.size();
  }

  private void exposeSlots(Schedule schedule) throws IOException {
    TcpChannel sockets = tcp();
    for (Schedule.Round round : schedule.rounds()) {
      for (Schedule.Step step : round.steps()) {
        if (!step.action().sends()
            && !shm().reaches(step.peer())
            && (sockets == null || !sockets.reaches(step.peer()))) {
          oneSided().exposeTo(step.peer());
        }
      }
    }
  }

  /** A schedule that starts with a copy from its input needs nothing of the output. */
  private Elements hostCopyOf(Elements output, Schedule schedule) {
    if (hostCopy == null) {
      hostCopy = resources.poolOf(MemoryKind.HOST).allocate(resources.tuning().slotBytes());
    }
    Elements copy = Elements.ofBuffer(hostCopy, output.type()).part(0, output.count());
    if (schedule.copy() == null) {
      copy.copyFrom(output);
    }
    return copy;
  }

  private ShmChannel shm() {
    if (shm == null) {
      shm = new ShmChannel(messenger, resources);
    }
    return shm;
  }

  private @Nullable TcpChannel tcp() {
    PolledSockets sockets = messenger.mailbox.sockets();
    if (tcp == null && sockets != null) {
      tcp = new TcpChannel(messenger, resources, sockets);
    }
    return tcp;
  }

  private OneSidedChannel oneSided() {
    if (oneSided == null) {
      oneSided = new OneSidedChannel(messenger, resources);
    }
    return oneSided;
  }
}
