package io.busbar.memory.internal.cuda;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.DeviceAccess;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.SharedSegment;
import io.busbar.memory.internal.pool.SlabSource;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.jspecify.annotations.Nullable;

/** An executor's GPU: its memory pools, its events and its streams. Thread-safe. */
public final class Gpu implements DeviceAccess, AutoCloseable {
  private static final long DEVICE_SLAB_BYTES = 64 << 20;
  private static final long PINNED_SLAB_BYTES = 8 << 20;
  private static final int USER_EVENTS_POLLED_PER_CALL = 4;

  private final CudaDriver driver;
  private final Duration timeout;
  private final BufferPool device;
  private final BufferPool pinned;
  private final Queue<Long> idleEvents = new ConcurrentLinkedQueue<>();
  private final Queue<Long> idleTimedEvents = new ConcurrentLinkedQueue<>();
  private final Queue<GpuEvent> userStreamEvents = new LinkedBlockingQueue<>();
  private final ForeignMemory foreign = new ForeignMemory(this);
  private final GpuTimer kernelTimer = new GpuTimer();
  private final GpuTimer copyTimer = new GpuTimer();
  private final Set<DeviceAccess> peersWithAccess = ConcurrentHashMap.newKeySet();
  private @Nullable GpuStream copyStream;

  public Gpu(CudaDriver driver, Duration timeout) {
    this(driver, timeout, Long.MAX_VALUE);
  }

  /** Takes over the driver. Any wait for the GPU fails after {@code timeout}. */
  public Gpu(CudaDriver driver, Duration timeout, long deviceLimitBytes) {
    this.driver = driver;
    this.timeout = timeout;
    device = new BufferPool(new Source(MemoryKind.DEVICE), DEVICE_SLAB_BYTES, deviceLimitBytes);
    pinned = new BufferPool(new Source(MemoryKind.PINNED), PINNED_SLAB_BYTES, Long.MAX_VALUE);
  }

  /** Returns the GPU of a pinned or device buffer. */
  public static Gpu of(PooledBuffer buffer) {
    return (Gpu) buffer.device();
  }

  public CudaDriver driver() {
    return driver;
  }

  public BufferPool devicePool() {
    return device;
  }

  /**
   * Returns the most device memory that Busbar could hold, given what other users of the GPU hold
   * now.
   */
  public long availableBytes() {
    return Math.min(device.limitBytes(), device.reservedBytes() + driver.freeMemory());
  }

  public BufferPool pinnedPool() {
    return pinned;
  }

  public GpuTimer kernelTimer() {
    return kernelTimer;
  }

  public GpuTimer copyTimer() {
    return copyTimer;
  }

  /**
   * Wraps device memory that Busbar does not own. {@code onRelease} runs once the last reference is
   * closed and the GPU work on the buffer has finished.
   */
  public PooledBuffer wrap(long address, long bytes, Runnable onRelease) {
    return foreign.wrap(address, bytes, onRelease);
  }

  /** Returns a new stream, which the caller closes. */
  public GpuStream newStream() {
    return new GpuStream(this);
  }

  /**
   * Makes a completed receive visible to kernels. A network completion alone does not, because the
   * NIC's writes may still be on their way to device memory.
   */
  public void afterRemoteWrite() {
    if (driver.remoteWrites() == CudaDriver.RemoteWrites.FLUSHED) {
      driver.flushRemoteWrites();
    }
  }

  Duration timeout() {
    return timeout;
  }

  /** Records an event after the work that is now in a stream. */
  GpuEvent recordEvent(long stream) {
    return new GpuEvent(this, record(stream, false), 0, null);
  }

  /**
   * Records an event on a user's stream. No {@link GpuStream} polls such events, so each call also
   * polls a few earlier ones, which returns their CUDA events to the pool.
   */
  @Override
  public GpuEvent recordOnUserStream(long stream) {
    for (int i = Math.min(USER_EVENTS_POLLED_PER_CALL, userStreamEvents.size()); i > 0; i--) {
      GpuEvent earlier = userStreamEvents.poll();
      if (earlier != null && earlier.state() == GpuEvent.State.PENDING) {
        userStreamEvents.add(earlier);
      }
    }
    GpuEvent event = recordEvent(stream);
    userStreamEvents.add(event);
    return event;
  }

  /** Records a pooled CUDA event, and returns it. */
  long record(long stream, boolean timed) {
    Long idle = (timed ? idleTimedEvents : idleEvents).poll();
    long event = idle != null ? idle : driver.createEvent(timed);
    driver.record(event, stream);
    return event;
  }

  void recycleEvent(long event, boolean timed) {
    (timed ? idleTimedEvents : idleEvents).add(event);
  }

  @Override
  public void enablePeerAccess(DeviceAccess peer) {
    if (peer != this && peersWithAccess.add(peer)) {
      driver.enablePeerAccess(((Gpu) peer).driver);
    }
  }

  /**
   * The copy is recorded as the target's writer, so the target is not reused if the copy times out.
   */
  @Override
  public void copy(long from, PooledBuffer target, long offset, long bytes) {
    if (bytes > 0) {
      try (PooledBuffer part = target.slice(offset, bytes)) {
        copyStream().copy(from, part).await();
      }
    }
  }

  private synchronized GpuStream copyStream() {
    if (copyStream == null) {
      copyStream = newStream();
    }
    return copyStream;
  }

  /** Stages the bytes through pinned memory, as {@link #download} does. */
  @Override
  public void upload(
      @Nullable Object base, long from, PooledBuffer target, long offset, long bytes) {
    PooledBuffer stage = pinned.allocate(Math.min(bytes, PINNED_SLAB_BYTES));
    for (long done = 0; done < bytes; done += stage.length()) {
      long step = Math.min(stage.length(), bytes - done);
      RawMemory.copy(base, from + done, null, stage.address(), step);
      copy(stage.address(), target, offset + done, step);
    }
    stage.close(); // Deliberately not closed after a failure, when the GPU may still be using it.
  }

  @Override
  public void download(long from, @Nullable Object base, long to, long bytes) {
    PooledBuffer stage = pinned.allocate(Math.min(bytes, PINNED_SLAB_BYTES));
    for (long done = 0; done < bytes; done += stage.length()) {
      long step = Math.min(stage.length(), bytes - done);
      copy(from + done, stage, 0, step);
      RawMemory.copy(null, stage.address(), base, to + done, step);
    }
    stage.close();
  }

  /** Close transports first: they hold registrations of this GPU's memory. */
  @Override
  public synchronized void close() {
    if (copyStream != null) {
      copyStream.close();
    }
    foreign.close();
    device.close();
    pinned.close();
    userStreamEvents.forEach(GpuEvent::state);
    for (Queue<Long> idle : List.of(idleEvents, idleTimedEvents)) {
      for (Long event = idle.poll(); event != null; event = idle.poll()) {
        driver.destroyEvent(event);
      }
    }
    // Releasing the context would free the memory of buffers that are still open.
    if (device.usedBytes() + pinned.usedBytes() == 0) {
      driver.close();
    }
  }

  private final class Source implements SlabSource {
    private final MemoryKind kind;

    /**
     * Pinned slabs are shared memory where they can be, so that a peer's GPU reads them directly.
     */
    private final Map<Long, SharedSegment> segments = new ConcurrentHashMap<>();

    Source(MemoryKind kind) {
      this.kind = kind;
    }

    @Override
    public MemoryKind kind() {
      return kind;
    }

    @Override
    public long allocate(long bytes) {
      SharedSegment segment = kind == MemoryKind.PINNED ? SharedSegment.create(bytes) : null;
      if (segment != null && segment.pin(driver)) {
        segments.put(segment.address(), segment);
        return segment.address();
      }
      if (segment != null) {
        segment.abandon();
      }
      return driver.allocate(kind, bytes);
    }

    @Override
    public void free(long address, long bytes) {
      SharedSegment segment = segments.remove(address);
      if (segment == null) {
        driver.free(kind, address);
      } else {
        segment.abandon();
      }
    }

    @Override
    public @Nullable SharedSegment segmentAt(long address) {
      return segments.get(address);
    }

    @Override
    public DeviceAccess device() {
      return Gpu.this;
    }
  }
}
