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
 * <p>A write through shared memory wakes no thread. So before a waiter sleeps, it sets the signal's
 * top bit, {@link #ASLEEP}. A writer that finds this bit when it replaces the signal sends a WAKE
 * message.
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

  /** The id of the connection on which the peer was last granted a mapping, or -1. */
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

  /** Sends a GRANT if the peer can map the region and has not had one on this connection. */
  void grant() {
    SharedSegment segment = memory.slab().segment();
    if (grantedOn != session.connectionId()
        && segment != null
        && session.connection().sharesMemory()) {
      grantedOn = session.connectionId();
      MessageHeader header = session.header(MessageHeader.Type.GRANT, key);
      header.memory = segment.name();
      header.offset = memory.address() - segment.address();
      header.span = memory.length();
      session.sendControl(header);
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

  /**
   * Completes the waits whose signal has arrived, and asks the writer for a WAKE for the others.
   */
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

  /** A wait for a signal. It is in the region's list of waits until it ends. */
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
