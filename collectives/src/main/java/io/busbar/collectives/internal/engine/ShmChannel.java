package io.busbar.collectives.internal.engine;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.collectives.internal.shm.Backoff;
import io.busbar.collectives.internal.shm.ShmRingBuffer;
import io.busbar.collectives.internal.shm.ShmRingBuffers;
import io.busbar.transport.internal.MessageLabel;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Moves chunks between ranks of one host, a frame at a time, through a {@link ShmRingBuffer} for
 * each direction. It takes no lock, makes no system call, and handles host memory only.
 *
 * <p>Nothing moves unless both ranks poll, so {@link #advance} never waits.
 */
final class ShmChannel implements Channel {
  /** How often a waiting rank asks whether its peer is still alive, and in the same call. */
  private static final long CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  /** If a peer has left the group, the watchdog has reported a better reason by this time. */
  private static final long UNMAPPED_NANOS = TimeUnit.SECONDS.toNanos(5);

  /** The executor's traffic counters are shared, so bytes are added to them in batches. */
  private static final long COUNT_BYTES = 1 << 20;

  private final RankMessenger messenger;
  private final RankResources resources;
  private final ShmRingBuffers rings;
  private final Backoff backoff = new Backoff();
  private final int[] executors;
  private final int ownExecutor;
  private final long maxCopiedBytes;

  private RankMessenger.@Nullable Watchdog watchdog;
  private long checkedNanos;
  private long bytesInExecutor;
  private long bytesBetweenExecutors;

  ShmChannel(RankMessenger messenger, RankResources resources) {
    this.messenger = messenger;
    this.resources = resources;
    Group group = messenger.group;
    rings = new ShmRingBuffers(group.rank(), group.inboxes(), resources.tuning().frameBytes());
    executors = group.topology().executors();
    ownExecutor = executors[group.rank()];
    maxCopiedBytes = resources.tuning().sharedChunkBytes();
  }

  boolean reaches(int rank) {
    return rings.reach(rank);
  }

  boolean reachesEveryone() {
    return rings.reachEveryone();
  }

  /**
   * Returns whether this channel is the fastest for a step of so many bytes. A large step that is
   * only copied is faster as messages, which a local peer reads in place, with one copy for two.
   */
  boolean suits(CollectiveCall call, long bytes) {
    return call.op() != null || bytes <= maxCopiedBytes;
  }

  @Override
  public void start(ScheduleRun run, Schedule.Step step, Chunk chunk) {
    messenger.count(run.call(), step);
  }

  @Override
  public boolean advance(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException {
    boolean sends = step.action().sends();
    ShmRingBuffer ring = sends ? rings.to(step.peer()) : rings.from(step.peer());
    if (ring == null || !(sends ? ring.hasRoom() : ring.hasFrame())) {
      return false;
    }
    long bytes = Math.min(ring.payloadBytes(), chunk.remaining());
    if (sends) {
      send(ring, run, step, chunk, bytes);
    } else {
      receive(ring, run, step, chunk, bytes);
    }
    chunk.advance(bytes);
    backoff.reset();
    checkedNanos = 0;
    watchdog = null;
    return true;
  }

  /** Frames differ in size between peers. */
  @Override
  public long leadBytes(Schedule.Step step) {
    ShmRingBuffer ring = rings.from(step.peer());
    return ring == null ? 1 : ring.payloadBytes();
  }

  @Override
  public void idle(ScheduleRun run, Schedule.Step awaited) throws IOException {
    long waitedNanos = backoff.pause();
    if (waitedNanos - checkedNanos < CHECK_NANOS) {
      return;
    }
    checkedNanos = waitedNanos;
    int peer = awaited.peer();
    if (watchdog == null) {
      watchdog = messenger.watchdog(run.call(), peer, resources);
    }
    watchdog.check();
    if (waitedNanos > UNMAPPED_NANOS
        && (awaited.action().sends() ? rings.to(peer) : rings.from(peer)) == null) {
      throw new IOException(
          "the memory that this rank shares with "
              + messenger.group.describe(peer)
              + " cannot be mapped. One of the two has ended; if neither has, set"
              + " spark.busbar.transport=netty.");
    }
  }

  @Override
  public void close() {
    countTraffic();
    rings.close();
  }

  private void send(
      ShmRingBuffer ring, ScheduleRun run, Schedule.Step step, Chunk chunk, long bytes) {
    MessageLabel label = run.labelOf(step);
    run.read(step, chunk, ring.payload(bytes), bytes);
    ring.publish(label.first(), label.second(), bytes);
    if (executors[step.peer()] != ownExecutor) {
      bytesBetweenExecutors += bytes;
    } else if (step.peer() != messenger.group.rank()) {
      bytesInExecutor += bytes;
    }
    if (bytesInExecutor + bytesBetweenExecutors >= COUNT_BYTES) {
      countTraffic();
    }
  }

  private void receive(
      ShmRingBuffer ring, ScheduleRun run, Schedule.Step step, Chunk chunk, long bytes)
      throws IOException {
    MessageLabel label = run.labelOf(step);
    if (ring.labelFirst() != label.first()
        || ring.labelSecond() != label.second()
        || ring.length() != bytes) {
      throw messenger.disagreement(
          run.call(), step, new MessageLabel(ring.labelFirst(), ring.labelSecond()));
    }
    run.deliver(step, chunk, ring.payload(bytes), bytes);
    ring.release();
  }

  private void countTraffic() {
    resources.countSharedMemory(bytesInExecutor, bytesBetweenExecutors);
    bytesInExecutor = 0;
    bytesBetweenExecutors = 0;
  }
}
