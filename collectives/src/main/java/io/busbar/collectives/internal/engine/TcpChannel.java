package io.busbar.collectives.internal.engine;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.group.RankResources;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.PolledSocket;
import io.busbar.transport.internal.PolledSockets;
import java.io.IOException;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Moves chunks over a TCP connection to each peer, which the rank's own thread reads and writes. It
 * handles host memory only.
 *
 * <pre>
 * chunk: | label (16) | payload bytes (8) | payload |
 * </pre>
 *
 * <p>Native memory is sent from, and received into, where it lies. Arrays, and whatever is to be
 * reduced, pass through a staging buffer that stays in the cache. So do the header and the bytes
 * after it, which makes a small chunk one system call on each side.
 *
 * <p>Nothing moves unless both ranks poll, so {@link #advance} never waits.
 */
final class TcpChannel implements Channel {
  private static final int HEADER_BYTES = 3 * Long.BYTES;

  /** Where the payload starts in a staging buffer. The header ends there. */
  private static final int PAYLOAD = 64;

  /** In a group up to this size, a rank may have a connection to every other. */
  private static final int MAX_MESH_RANKS = 32;

  /** One peer's socket, and the state of the current chunk in each direction. */
  private static final class Connection {
    final PolledSocket socket;
    int unwrittenHeaderBytes = HEADER_BYTES;
    boolean hasReadHeader;

    /** The start of a header or an element, of which the rest has not arrived. */
    final byte[] partial = new byte[HEADER_BYTES];

    int partialBytes;

    /** A broken connection is mostly the sign of a peer that has left or died, and so can wait. */
    @Nullable IOException failure;

    long failedNanos;

    Connection(PolledSocket socket) {
      this.socket = socket;
    }
  }

  private final RankMessenger messenger;
  private final RankResources resources;
  private final PolledSockets sockets;
  private final PollingWait wait;
  private final long[] inboxes;
  private final @Nullable Boolean[] reached;
  private final @Nullable Connection[] connections;

  /** Also the most that one system call moves, so that the kernel's copy stays in the cache too. */
  private final int stagingBytes;

  private final int inlineBytes;
  private @Nullable PooledBuffer outgoing;
  private @Nullable PooledBuffer incoming;

  /** The chunk of which {@link #outgoing} holds the bytes between two positions. */
  private @Nullable Chunk staged;

  private long stagedFrom;
  private long stagedTo;
  private long uncountedBytes;

  TcpChannel(RankMessenger messenger, RankResources resources, PolledSockets sockets) {
    this.messenger = messenger;
    this.resources = resources;
    this.sockets = sockets;
    wait = new PollingWait(messenger, resources);
    inboxes = messenger.group.inboxes();
    reached = new Boolean[inboxes.length];
    connections = new Connection[inboxes.length];
    stagingBytes = (int) resources.tuning().sharedChunkBytes() - PAYLOAD;
    inlineBytes = Math.min(stagingBytes, resources.tuning().slotBytes());
  }

  boolean reaches(int rank) throws IOException {
    Boolean known = reached[rank];
    if (known == null) {
      known = inboxes[rank] == 0 && sockets.reach(messenger.group.addressOf(rank).peer());
      reached[rank] = known;
    }
    return known;
  }

  /**
   * Returns whether a call other than a small allreduce or allgather may use this channel.
   *
   * <p>No rank may finish it before all have entered it. Otherwise a sender could close its socket
   * long before a late peer reads, and the kernel would drop what is left. And connections last as
   * long as the group, so in a large one they are only for the calls that keep to a few peers.
   */
  boolean suits(CollectiveCall call) {
    boolean allowsMesh = inboxes.length <= MAX_MESH_RANKS;
    return switch (call.operation()) {
      case ALL_GATHER -> true;
      case ALL_REDUCE -> allowsMesh || resources.tuning().algorithm() != Algorithm.DIRECT;
      case REDUCE_SCATTER, ALL_TO_ALL -> allowsMesh;
      default -> false;
    };
  }

  @Override
  public void start(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException {
    messenger.count(run.call(), step);
    int peer = step.peer();
    if (connections[peer] == null) {
      int rank = messenger.group.rank();
      Group.Address address = messenger.group.addressOf(peer);
      connections[peer] =
          new Connection(
              rank < peer
                  ? sockets.connect(address.peer(), address.mailbox(), rank)
                  : sockets.accept(address.peer(), peer));
    }
  }

  @Override
  public boolean advance(ScheduleRun run, Schedule.Step step, Chunk chunk) throws IOException {
    Connection connection = requireNonNull(connections[step.peer()]);
    if (connection.failure != null) {
      checkStillAwaitsDiagnosis(connection, step.peer());
      return false;
    }
    boolean hasMoved =
        step.action().sends()
            ? send(connection, run, step, chunk)
            : receive(connection, run, step, chunk);
    if (hasMoved) {
      wait.end();
    }
    return hasMoved;
  }

  @Override
  public void idle(ScheduleRun run, Schedule.Step awaited) throws IOException {
    wait.pause(run.call(), awaited.peer());
  }

  /** The sockets end with the mailbox. */
  @Override
  public void close() {
    countTraffic();
    Stream.of(outgoing, incoming).filter(Objects::nonNull).forEach(PooledBuffer::close);
  }

  private boolean send(Connection to, ScheduleRun run, Schedule.Step step, Chunk chunk) {
    int headerBytes = to.unwrittenHeaderBytes;
    long address = run.addressOf(step, chunk);
    long bytes = Math.min(stagingBytes, chunk.remaining());
    if (headerBytes > 0 || address == 0) {
      address = stage(run, step, chunk, address == 0 ? stagingBytes : inlineBytes) - headerBytes;
      bytes = headerBytes + stagedTo - chunk.position();
    }
    int written = write(to, address, (int) bytes);
    if (written < headerBytes) {
      to.unwrittenHeaderBytes -= written;
    } else {
      chunk.advance(written - headerBytes);
      to.unwrittenHeaderBytes = chunk.isPending() ? 0 : HEADER_BYTES;
      staged = chunk.isPending() ? staged : null;
    }
    uncountedBytes += Math.max(0, written - headerBytes);
    if (uncountedBytes >= COUNT_BYTES) {
      countTraffic();
    }
    return written > 0;
  }

  /**
   * Returns the address of a copy of a chunk's next byte. If that is the first, the header lies
   * before it.
   */
  private long stage(ScheduleRun run, Schedule.Step step, Chunk chunk, int maxBytes) {
    outgoing = outgoing != null ? outgoing : newStaging();
    long payload = outgoing.address() + PAYLOAD;
    if (staged != chunk || chunk.position() == stagedTo) {
      staged = chunk;
      stagedFrom = chunk.position();
      stagedTo = stagedFrom + Math.min(maxBytes, chunk.remaining());
      MessageLabel label = run.labelOf(step);
      RawMemory.putLong(payload - HEADER_BYTES, label.first());
      RawMemory.putLong(payload - 2 * Long.BYTES, label.second());
      RawMemory.putLong(payload - Long.BYTES, chunk.remaining());
      run.read(step, chunk, payload, stagedTo - stagedFrom);
    }
    return payload + chunk.position() - stagedFrom;
  }

  /** Never reads past the chunk, so what the next one needs stays in the kernel. */
  private boolean receive(Connection from, ScheduleRun run, Schedule.Step step, Chunk chunk)
      throws IOException {
    boolean reduces = step.action() == Schedule.Action.REDUCE;
    long address = reduces ? 0 : run.addressOf(step, chunk);
    if (address != 0 && from.hasReadHeader) {
      int read = read(from, address, (int) Math.min(stagingBytes, chunk.remaining()));
      chunk.advance(read);
      from.hasReadHeader = chunk.isPending();
      return read > 0;
    }
    incoming = incoming != null ? incoming : newStaging();
    long payload = incoming.address() + PAYLOAD;
    long start = from.hasReadHeader ? payload : payload - HEADER_BYTES;
    long next = start + from.partialBytes;
    long limit = payload + Math.min(address == 0 ? stagingBytes : inlineBytes, chunk.allowed());
    int read = next < limit ? read(from, next, (int) (limit - next)) : 0;
    if (read == 0) {
      return false;
    }
    long partial = RawMemory.baseOf(from.partial);
    RawMemory.copy(from.partial, partial, null, start, from.partialBytes);
    long end = next + read;
    if (end >= payload) {
      if (!from.hasReadHeader) {
        checkHeader(payload - HEADER_BYTES, run, step, chunk);
      }
      long whole = (end - payload) & -(reduces ? run.output().type().bytes() : 1);
      run.deliver(step, chunk, payload, whole);
      chunk.advance(whole);
      from.hasReadHeader = chunk.isPending();
      start = payload + whole;
    }
    from.partialBytes = (int) (end - start);
    RawMemory.copy(null, start, from.partial, partial, from.partialBytes);
    return true;
  }

  private void checkHeader(long header, ScheduleRun run, Schedule.Step step, Chunk chunk)
      throws IOException {
    long first = RawMemory.getLong(header);
    long second = RawMemory.getLong(header + Long.BYTES);
    MessageLabel label = run.labelOf(step);
    if (first != label.first()
        || second != label.second()
        || RawMemory.getLong(header + 2 * Long.BYTES) != chunk.remaining()) {
      throw messenger.disagreement(run.call(), step, new MessageLabel(first, second));
    }
  }

  private void checkStillAwaitsDiagnosis(Connection broken, int peer) throws IOException {
    if (System.nanoTime() - broken.failedNanos > PollingWait.DIAGNOSIS_NANOS) {
      throw new IOException(
          "the connection to "
              + messenger.group.describe(peer)
              + " has broken: "
              + requireNonNull(broken.failure).getMessage(),
          broken.failure);
    }
  }

  private void countTraffic() {
    if (uncountedBytes > 0) {
      resources.countPolled(uncountedBytes);
      uncountedBytes = 0;
    }
  }

  private PooledBuffer newStaging() {
    return resources.poolOf(MemoryKind.HOST).allocate(PAYLOAD + (long) stagingBytes);
  }

  private static int read(Connection from, long address, int bytes) {
    try {
      return from.socket.read(address, bytes);
    } catch (IOException e) {
      return fail(from, e);
    }
  }

  private static int write(Connection to, long address, int bytes) {
    try {
      return to.socket.write(address, bytes);
    } catch (IOException e) {
      return fail(to, e);
    }
  }

  /** Returns the bytes that were moved. */
  private static int fail(Connection connection, IOException cause) {
    connection.failure = cause;
    connection.failedNanos = System.nanoTime();
    return 0;
  }
}
