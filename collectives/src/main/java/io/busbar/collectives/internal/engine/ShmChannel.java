package io.busbar.collectives.internal.engine;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.collectives.internal.shm.ShmRingBuffer;
import io.busbar.collectives.internal.shm.ShmRingBuffers;
import io.busbar.transport.internal.MessageLabel;
import java.io.IOException;

/**
 * Moves chunks between ranks of one host, a frame at a time, through a {@link ShmRingBuffer} for
 * each direction. It takes no lock, makes no system call, and handles host memory only.
 *
 * <p>Nothing moves unless both ranks poll, so {@link #advance} never waits.
 */
final class ShmChannel implements Channel {
  private final RankMessenger messenger;
  private final RankResources resources;
  private final ShmRingBuffers rings;
  private final PollingWait wait;
  private final int[] executors;
  private final int ownExecutor;
  private final long maxCopiedBytes;

  private long bytesInExecutor;
  private long bytesBetweenExecutors;

  ShmChannel(RankMessenger messenger, RankResources resources) {
    this.messenger = messenger;
    this.resources = resources;
    wait = new PollingWait(messenger, resources);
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
    if (sends) {
      send(ring, run, step, chunk);
    } else if (!receive(ring, run, step, chunk)) {
      return false;
    }
    wait.end();
    return true;
  }

  @Override
  public void idle(ScheduleRun run, Schedule.Step awaited) throws IOException {
    int peer = awaited.peer();
    if (wait.pause(run.call(), peer) > PollingWait.DIAGNOSIS_NANOS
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

  private void send(ShmRingBuffer ring, ScheduleRun run, Schedule.Step step, Chunk chunk) {
    long bytes = Math.min(ring.payloadBytes(), chunk.remaining());
    MessageLabel label = run.labelOf(step);
    run.read(step, chunk, ring.payload(bytes), bytes);
    ring.publish(label.first(), label.second(), bytes);
    chunk.advance(bytes);
    if (executors[step.peer()] != ownExecutor) {
      bytesBetweenExecutors += bytes;
    } else if (step.peer() != messenger.group.rank()) {
      bytesInExecutor += bytes;
    }
    if (bytesInExecutor + bytesBetweenExecutors >= COUNT_BYTES) {
      countTraffic();
    }
  }

  /** A frame is delivered in parts where the chunk is held behind one that moves in other steps. */
  private boolean receive(ShmRingBuffer ring, ScheduleRun run, Schedule.Step step, Chunk chunk)
      throws IOException {
    long offset = chunk.moved() & (ring.payloadBytes() - 1);
    long length = Math.min(ring.payloadBytes(), offset + chunk.remaining());
    MessageLabel label = run.labelOf(step);
    if (ring.labelFirst() != label.first()
        || ring.labelSecond() != label.second()
        || ring.length() != length) {
      throw messenger.disagreement(
          run.call(), step, new MessageLabel(ring.labelFirst(), ring.labelSecond()));
    }
    boolean endsFrame = offset + chunk.allowed() >= length;
    long bytes = endsFrame ? length - offset : chunk.allowed() & -Long.BYTES;
    run.deliver(step, chunk, ring.payload(length) + offset, bytes);
    chunk.advance(bytes);
    if (endsFrame) {
      ring.release();
    }
    return endsFrame || bytes > 0;
  }

  private void countTraffic() {
    resources.countSharedMemory(bytesInExecutor, bytesBetweenExecutors);
    bytesInExecutor = 0;
    bytesBetweenExecutors = 0;
  }
}
