package io.busbar.transport.internal.rpc;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.onesided.LeasedRange;
import io.busbar.transport.internal.onesided.MappedRange;
import io.busbar.transport.internal.onesided.SegmentMappings;
import io.busbar.transport.internal.peer.PeerSession;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The client's side of the ranges that a server has leased for one reply. Each is read through
 * shared memory or by RDMA. Guarded by the shard's lock, except where a method says otherwise.
 */
final class LeasedReplyRanges {
  private final PeerSession session;
  private final long connectionId;
  private final long call;
  private final List<LeasedRange> ranges;

  /**
   * The ranges' positions in the reply, ascending. At the same index, each has either a mapping or
   * an RDMA read.
   */
  private final int[] positions;

  private final @Nullable MappedRange[] mapped;
  private final Link.@Nullable Offer[] remote;

  private int copiesLeft;
  private @Nullable Throwable copyFailure;

  LeasedReplyRanges(PeerSession session, long call, List<LeasedRange> ranges) {
    this.session = session;
    this.call = call;
    this.ranges = ranges;
    connectionId = session.connectionId();
    positions = ranges.stream().mapToInt(LeasedRange::position).toArray();
    mapped = new MappedRange[positions.length];
    remote = new Link.Offer[positions.length];
  }

  /**
   * Maps each range or prepares its RDMA read, and returns whether all are accessible. Unless this
   * throws, the caller must {@link #giveBack} the ranges in either case.
   */
  boolean open(SegmentMappings mappings) throws IOException {
    try {
      for (int i = 0; i < positions.length; i++) {
        LeasedRange leased = ranges.get(i);
        var range = new MappedRange();
        if (!leased.isMapped()) {
          remote[i] = session.connection().remoteRead(leased.key(), leased.offset());
        } else if (session.connection().sharesMemory()
            && range.open(
                mappings,
                leased.segment(),
                leased.offset(),
                leased.length(),
                leased.generation())) {
          mapped[i] = range;
        }
        if (mapped[i] == null && remote[i] == null) {
          return false;
        }
      }
      return true;
    } catch (IOException | RuntimeException e) {
      giveBack(ReadOutcome.DONE);
      throw e;
    }
  }

  long bytes() {
    return ranges.stream().mapToLong(LeasedRange::length).sum();
  }

  boolean areAllMapped() {
    return ranges.stream().allMatch(LeasedRange::isMapped);
  }

  /** Copies each range to its position in the target. */
  void copyTo(PooledBuffer target, Link.Completion completion) {
    copiesLeft = positions.length;
    Link.Completion copied =
        failure -> {
          copyFailure = copyFailure != null ? copyFailure : failure;
          if (--copiesLeft == 0) {
            completion.onDone(copyFailure);
          }
        };
    for (int i = 0; i < positions.length; i++) {
      PooledBuffer part = target.slice(positions[i], ranges.get(i).length());
      Link.Completion done =
          failure -> {
            part.close();
            copied.onDone(failure);
          };
      Link.Offer offer = remote[i];
      remote[i] = null;
      if (offer == null) {
        copyAfterUnlock(requireNonNull(mapped[i]), part, done);
      } else if (session.connectionId() == connectionId) {
        offer.pull(part, done);
        session.worker().wakeIfAsleep();
      } else {
        offer.discard();
        done.onDone(new IOException("the connection broke"));
      }
    }
  }

  /**
   * Reads from the mapped range that contains a position. Returns the bytes read, or 0 if no range
   * contains it. Needs no lock.
   */
  int read(long position, byte[] into, int offset, int maxBytes) throws IOException {
    int index = lastUpTo(position);
    int within = index < 0 ? 0 : (int) position - positions[index];
    int bytes = index < 0 ? 0 : Math.min(maxBytes, ranges.get(index).length() - within);
    if (bytes <= 0) {
      return 0;
    }
    requireNonNull(mapped[index]).read(within, into, offset, bytes);
    return bytes;
  }

  /** Returns where the next range after a position starts. Needs no lock. */
  long nextAfter(long position) {
    int next = lastUpTo(position) + 1;
    return next < positions.length ? positions[next] : Long.MAX_VALUE;
  }

  /** Returns ranges that were read in place to the server. Call it without the lock. */
  void close() {
    for (MappedRange range : mapped) {
      requireNonNull(range).dropFromResidentSet();
    }
    session.worker().locked(() -> giveBack(ReadOutcome.DONE));
  }

  void giveBack(long outcome) {
    Arrays.stream(mapped).filter(Objects::nonNull).forEach(MappedRange::close);
    Arrays.stream(remote).filter(Objects::nonNull).forEach(Link.Offer::discard);
    if (session.connectionId() == connectionId) {
      MessageHeader header = session.header(MessageHeader.Type.READ, call);
      header.labelFirst = outcome;
      session.sendControl(header);
    }
  }

  private void copyAfterUnlock(MappedRange range, PooledBuffer target, Link.Completion done) {
    session
        .worker()
        .afterUnlock(
            () -> {
              Exception failure = range.copyTo(target, 0);
              range.dropFromResidentSet();
              session.worker().locked(() -> done.onDone(failure));
            });
  }

  private int lastUpTo(long position) {
    int found = Arrays.binarySearch(positions, (int) position);
    return found >= 0 ? found : -found - 2;
  }
}
