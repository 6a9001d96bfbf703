package io.busbar.transport.internal;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.RawMemory;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Memory that one peer may put to and get from. Any aligned long of a host region can serve as a
 * signal, which the peer sets with {@link Mailbox#putAndSignal}; it must start as zero.
 *
 * <p>A write to mapped memory wakes nobody. So a waiter that goes to sleep first sets the signal's
 * top bit, and a writer that finds it sends a message.
 */
public final class Region implements AutoCloseable {
  static final long ASLEEP = Long.MIN_VALUE;

  private static final int NUMBER_BITS = 22;

  final Mailbox owner;
  final PooledBuffer memory;
  private final Route route;
  private final long key;
  private final BooleanSupplier isSignalled = this::isSignalled;

  /** The connection on which the peer was last allowed direct access, if it ever was. */
  @Nullable Object grantedOn;

  /** Whether the peer has been told to write to the mapped memory, so that no polling is needed. */
  volatile boolean mapped;

  private volatile boolean closed;
  private long awaitedAddress;
  private long awaitedValue;

  Region(Mailbox owner, Route route, long key, PooledBuffer memory) {
    this.owner = owner;
    this.route = route;
    this.key = key;
    this.memory = memory.retain();
  }

  /** Returns the name of the region that a mailbox has exposed under a number. */
  public static long key(long mailbox, int number) {
    return mailbox << NUMBER_BITS | Objects.checkIndex(number, 1 << NUMBER_BITS);
  }

  public long key() {
    return key;
  }

  /** Returns a signal's value. The caller must hold a reference to the region's memory. */
  public long signal(long offset) {
    return RawMemory.getVolatile(signalAddress(offset)) & ~ASLEEP;
  }

  /**
   * Polls briefly for a signal to reach a value, which is the quickest way to see it, and returns
   * whether it has. One thread may do so at a time, and must hold a reference to the memory.
   */
  public boolean pollSignal(long offset, long value) {
    awaitedAddress = signalAddress(offset);
    awaitedValue = value;
    return isSignalled()
        || owner.progress().spin(isSignalled, Long.MAX_VALUE, Transfer.POLL_NANOS, !mapped);
  }

  /** Returns a transfer that is done once a signal has reached a value, or the peer has failed. */
  public Transfer whenSignalled(long offset, long value) {
    owner.progress().lock();
    try {
      if (!closed) {
        signalAddress(offset);
      }
      Transfer wait = route.regions().newWait(owner);
      wait.region = key;
      wait.regionOffset = offset;
      wait.span = value;
      owner.post(wait);
      owner.signalled(this);
      return wait;
    } finally {
      owner.progress().unlock();
    }
  }

  /** Ends the peer's access. The memory is not reused before the peer has confirmed that. */
  @Override
  public void close() {
    owner
        .progress()
        .locked(
            () -> {
              if (!closed) {
                closed = true;
                owner.forget(this);
                owner.signalled(this);
                route.regions().withdraw(this);
              }
            });
  }

  boolean isClosed() {
    return closed;
  }

  /** Returns whether a wait is over. If not, it has asked the writer for a message. */
  boolean ends(Transfer wait) {
    if (closed) {
      return true;
    }
    long address = signalAddress(wait.regionOffset);
    while (true) {
      long seen = RawMemory.getVolatile(address);
      if ((seen & ~ASLEEP) >= wait.span) {
        return true;
      }
      if (RawMemory.compareAndSet(address, seen, seen | ASLEEP)) {
        return false;
      }
    }
  }

  boolean contains(long offset, long bytes) {
    return offset >= 0 && bytes <= memory.length() - offset;
  }

  boolean hasSignalAt(long offset) {
    return memory.kind() != MemoryKind.DEVICE
        && contains(offset, Long.BYTES)
        && (memory.address() + offset) % Long.BYTES == 0;
  }

  /** Sets a signal on the peer's behalf. */
  void setSignal(long offset, long value) {
    if (!closed) {
      RawMemory.getAndSet(signalAddress(offset), value);
      owner.signalled(this);
    }
  }

  private boolean isSignalled() {
    return (RawMemory.getVolatile(awaitedAddress) & ~ASLEEP) >= awaitedValue;
  }

  private long signalAddress(long offset) {
    if (!hasSignalAt(offset)) {
      throw new IllegalArgumentException("A signal is an aligned long in a region of host memory.");
    }
    return memory.address() + offset;
  }
}
