package io.busbar.transport.internal.onesided;

import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.transport.internal.MemoryRegion;
import io.busbar.transport.internal.Transfer;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.peer.MessageMatcher;
import io.busbar.transport.internal.peer.PeerSession;
import io.busbar.transport.internal.peer.PeerTransfer;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * The owner's side of a {@link MemoryRegion}.
 *
 * <p>A write to mapped memory wakes nobody. So a waiter that goes to sleep first sets the signal's
 * top bit, and a writer that finds it sends a message.
 */
final class ExposedRegion implements MemoryRegion {
  static final long ASLEEP = Long.MIN_VALUE;

  private final ExposedRegions regions;
  private final PeerSession session;
  private final MessageMatcher owner;
  private final long key;
  private final PooledBuffer memory;
  private final BooleanSupplier isSignalled = this::isSignalled;
  private final List<SignalWait> waits = new ArrayList<>();

  /** The generation of the connection on which the peer was last allowed to map it, or -1. */
  private volatile long grantedOn = -1;

  private boolean closed;
  private long awaitedAddress;
  private long awaitedValue;

  ExposedRegion(
      ExposedRegions regions,
      PeerSession session,
      MessageMatcher owner,
      long key,
      PooledBuffer memory) {
    this.regions = regions;
    this.session = session;
    this.owner = owner;
    this.key = key;
    this.memory = memory.retain();
  }

  @Override
  public long key() {
    return key;
  }

  @Override
  public long signal(long offset) {
    return RawMemory.getVolatile(signalAddress(offset)) & ~ASLEEP;
  }

  @Override
  public boolean pollSignal(long offset, long value) {
    awaitedAddress = signalAddress(offset);
    awaitedValue = value;
    return isSignalled()
        || session
            .worker()
            .group()
            .spin(isSignalled, Long.MAX_VALUE, Transfer.POLL_NANOS, !wasGranted());
  }

  @Override
  public Transfer whenSignalled(long offset, long value) {
    session.worker().lock();
    try {
      var wait = new SignalWait(closed ? 0 : signalAddress(offset), value);
      checkWaits();
      return wait;
    } finally {
      session.worker().unlock();
    }
  }

  @Override
  public void close() {
    session
        .worker()
        .locked(
            () -> {
              if (!closed) {
                closed = true;
                owner.detach(this);
                checkWaits();
                regions.withdraw(this);
              }
            });
  }

  PooledBuffer memory() {
    return memory;
  }

  boolean isClosed() {
    return closed;
  }

  boolean wasGranted() {
    return grantedOn >= 0;
  }

  /** Lets the peer write directly, where it can, unless it knows so already. */
  void grant() {
    SharedSegment segment = memory.slab().segment();
    if (grantedOn != session.generation()
        && segment != null
        && session.connection().sharesMemory()) {
      grantedOn = session.generation();
      MessageHeader header = session.header(MessageHeader.Type.GRANT, key);
      header.memory = segment.name();
      header.offset = memory.address() - segment.address();
      header.span = memory.length();
      session.tell(header);
    }
  }

  boolean contains(long offset, long bytes) {
    return offset >= 0 && bytes <= memory.length() - offset;
  }

  boolean hasSignalAt(long offset) {
    return contains(offset, Long.BYTES) && (memory.address() + offset) % Long.BYTES == 0;
  }

  /** Sets a signal on the peer's behalf. */
  void setSignal(long offset, long value) {
    if (!closed) {
      RawMemory.getAndSet(signalAddress(offset), value);
      checkWaits();
    }
  }

  /** Ends the waits that are over, and has the writer wake the others. */
  void checkWaits() {
    for (int i = waits.size() - 1; i >= 0; i--) {
      waits.get(i).check();
    }
  }

  private boolean isSignalled() {
    return (RawMemory.getVolatile(awaitedAddress) & ~ASLEEP) >= awaitedValue;
  }

  private long signalAddress(long offset) {
    if (!hasSignalAt(offset)) {
      throw new IllegalArgumentException("A signal is an aligned long in its region.");
    }
    return memory.address() + offset;
  }

  /** It waits in the region's list until it ends, and has no other state. */
  private final class SignalWait extends PeerTransfer {
    private final long address;
    private final long value;

    SignalWait(long address, long value) {
      this.address = address;
      this.value = value;
      begin(session);
      waits.add(this);
    }

    void check() {
      if (closed) {
        abort(new IOException("The region was closed."));
        return;
      }
      long seen;
      do {
        seen = RawMemory.getVolatile(address);
        if ((seen & ~ASLEEP) >= value) {
          waits.remove(this);
          end(null);
          return;
        }
      } while (!RawMemory.compareAndSet(address, seen, seen | ASLEEP));
    }

    @Override
    protected boolean needsThisConnection() {
      return owner.hasSentOver(session);
    }

    @Override
    protected void abort(IOException reason) {
      waits.remove(this);
      end(reason);
    }
  }
}
