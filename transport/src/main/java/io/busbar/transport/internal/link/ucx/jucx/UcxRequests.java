package io.busbar.transport.internal.link.ucx.jucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.CudaDriver.Scope;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.pool.Slab;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ucx.BufferQuarantine;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts one worker's UCX requests, polls them, and completes each exactly once. Guarded by the
 * shard's lock.
 *
 * <p>Some transfers go through a bounce buffer: device memory if UCX has no CUDA support, device
 * memory that cannot be shared or registered, and an empty rendezvous message, which is sent as one
 * byte.
 */
final class UcxRequests {
  private static final Logger LOG = LoggerFactory.getLogger(UcxRequests.class);

  /** One poll stops after it has found this many requests unfinished. */
  private static final int CHECKS_PER_POLL = 4;

  /** The layout of {@code ucp_request_param_t}, and the bits of its mask. */
  private static final int PARAMETER_BYTES = 256;

  private static final int FLAGS = 4;
  private static final int MEMORY_TYPE = 48;
  private static final int MEMORY_HANDLE = 64;
  private static final int HAS_FLAGS = 1 << 4;
  private static final int HAS_MEMORY = 1 << 6 | 1 << 8;

  /** What a request does with its buffer. */
  enum Use {
    EAGER_SEND,
    RENDEZVOUS_SEND,
    RECEIVE,
    REMOTE_READ
  }

  /** Notified of a failure that breaks the connection of that epoch. */
  interface Failures {
    void onFailure(long peerId, int epoch, Throwable cause);
  }

  private final UcxMemory memory;
  private final @Nullable Gpu gpu;
  private final BufferQuarantine quarantine;
  private final Failures failures;
  private final BufferPool staging = new BufferPool(SlabSource.HOST, 1 << 20, Long.MAX_VALUE);
  private final ByteBuffer parameters =
      ByteBuffer.allocateDirect(PARAMETER_BYTES).order(ByteOrder.nativeOrder());

  /** Oldest first, apart from those that a poll has found unfinished and moved to the back. */
  private final ArrayDeque<Request> pending = new ArrayDeque<>();

  private final ArrayDeque<Request> spares = new ArrayDeque<>();

  private boolean gpuInUse;

  /** {@code gpu} is the GPU whose memory UCX can move, if any. */
  UcxRequests(UcxMemory memory, @Nullable Gpu gpu, BufferQuarantine quarantine, Failures failures) {
    this.quarantine = quarantine;
    this.memory = memory;
    this.gpu = gpu;
    this.failures = failures;
  }

  /** Returns the GPU whose memory UCX can move, if any. */
  @Nullable Gpu gpu() {
    return gpu;
  }

  /**
   * Makes the GPU's context current once device memory has been used. UCX calls CUDA on whichever
   * thread drives it, and expects a current context there.
   */
  Scope enterGpu() {
    return gpu != null && gpuInUse ? gpu.driver().enter() : Scope.NONE;
  }

  /**
   * Returns a request that is ready for its call into UCX, or null if it has already failed and
   * been completed. The GPU's context may stay current on this thread until it calls {@link
   * Request#started}.
   */
  @Nullable Request prepare(
      Use use,
      PooledBuffer buffer,
      long length,
      long peerId,
      int epoch,
      Link.Completion completion) {
    Request request = spares.isEmpty() ? new Request() : spares.removeLast();
    request.use = use;
    request.buffer = buffer;
    request.length = length;
    request.peerId = peerId;
    request.epoch = epoch;
    request.completion = completion;
    try {
      request.prepareMemory();
      return request;
    } catch (Link.UnusableException | RuntimeException e) {
      request.leaveGpu();
      request.end(e);
      return null;
    }
  }

  /** Completes some finished requests, and returns how many. */
  int poll() {
    return check(CHECKS_PER_POLL);
  }

  /** Completes every finished request, and returns how many. */
  int sweep() {
    return check(Integer.MAX_VALUE);
  }

  boolean isIdle() {
    return pending.isEmpty();
  }

  BufferQuarantine quarantine() {
    return quarantine;
  }

  boolean hasUsedGpu() {
    return gpuInUse;
  }

  /** Frees the handles of unfinished requests. Call it before closing the worker. */
  void abandon() {
    pending.forEach(request -> Ucp.ucp_request_free(request.handle));
  }

  /** Fails the unfinished requests. Call it after closing the worker. */
  void close() {
    while (!pending.isEmpty()) {
      pending.remove().end(new IOException("UCX was closed"));
    }
    quarantine.close();
    staging.close();
  }

  private int check(int maxUnfinished) {
    int ended = 0;
    int unfinished = 0;
    for (int left = pending.size(); left > 0 && unfinished < maxUnfinished; left--) {
      Request request = pending.remove();
      byte status = Ucp.ucp_request_check_status(request.handle);
      if (status == Ucp.IN_PROGRESS) {
        pending.add(request);
        unfinished++;
      } else {
        Ucp.ucp_request_free(request.handle);
        request.finished(status);
        ended++;
      }
    }
    return ended;
  }

  /** One UCX operation on a buffer. */
  @SuppressWarnings("NullAway.Init") // Objects are reused, so prepare() initializes them.
  final class Request {
    private Use use;
    private PooledBuffer buffer;
    private long length;
    private long peerId;
    private int epoch;
    private Link.Completion completion;
    private @Nullable PooledBuffer stage;
    private Scope scope = Scope.NONE;
    private long handle;

    long address() {
      return stage != null ? stage.address() : buffer.address();
    }

    long bytes() {
      return stage != null ? stage.length() : length;
    }

    /** Returns the address of the call's parameters, which state the memory's type. */
    long parameters(int flags) {
      parameters.putInt(0, flags == 0 ? HAS_MEMORY : HAS_MEMORY | HAS_FLAGS).putInt(FLAGS, flags);
      return RawMemory.addressOf(parameters);
    }

    /** Takes the return value of the UCX call: 0, a negative status, or a request handle. */
    void started(long outcome) {
      leaveGpu();
      if (outcome > 0) {
        handle = outcome;
        pending.add(this);
      } else {
        finished((byte) outcome);
      }
    }

    private void leaveGpu() {
      scope.close();
      scope = Scope.NONE;
    }

    /**
     * Enters the GPU's context if needed, chooses a bounce buffer if needed, and registers the
     * memory.
     */
    private void prepareMemory() throws Link.UnusableException {
      boolean device = buffer.kind() == MemoryKind.DEVICE;
      gpuInUse |= device;
      if (device && gpu != null) {
        scope = Gpu.of(buffer).driver().enter();
      } else if (use != Use.EAGER_SEND) {
        scope = enterGpu();
      }
      PooledBuffer used = buffer;
      if (use == Use.RENDEZVOUS_SEND || use == Use.RECEIVE) {
        stage = stageIfNeeded(device);
        used = stage != null ? stage : buffer;
        if (stage != null && use == Use.RENDEZVOUS_SEND) {
          stage.copyFrom(0, buffer, 0, length);
        }
      }
      UcxMemory.Registered registered = memory.registrationOf(used);
      parameters.putInt(MEMORY_TYPE, registered.type).putLong(MEMORY_HANDLE, registered.handle);
    }

    /**
     * Returns a bounce buffer if one is needed. It tries device memory first, because a NIC that
     * refuses a user's large allocation may accept one of Busbar's slabs.
     */
    private @Nullable PooledBuffer stageIfNeeded(boolean device) {
      if (length > 0 && !device) {
        return null;
      } else if (length > 0 && gpu != null) {
        if (canRegister(buffer)) {
          return null;
        }
        PooledBuffer onDevice = Gpu.of(buffer).devicePool().allocate(length);
        if (canRegister(onDevice)) {
          return onDevice;
        }
        onDevice.close();
      }
      return staging.allocate(Math.max(1, length));
    }

    private boolean canRegister(PooledBuffer onDevice) {
      Slab slab = onDevice.slab();
      if (!slab.isShareable() || slab.isRefusedByNic()) {
        return false;
      }
      try {
        memory.registrationOf(onDevice);
        return true;
      } catch (Link.UnusableException e) {
        LOG.warn("Busbar copies a slab's transfers through other memory: {}.", e.getMessage());
        slab.markRefusedByNic();
        return false;
      }
    }

    private void finished(byte status) {
      Exception failure = null;
      if (status != Ucp.OK) {
        if (use == Use.RENDEZVOUS_SEND || use == Use.RECEIVE) {
          quarantine.onFailed(peerId, stage != null ? stage : buffer);
        }
        failure = new IOException("UCX: " + Ucp.ucs_status_string(status));
      } else if (use == Use.RECEIVE && stage != null) {
        try {
          if (stage.kind() == MemoryKind.DEVICE) {
            Gpu.of(stage).afterRemoteWrite();
          }
          buffer.copyFrom(0, stage, 0, length);
        } catch (RuntimeException e) {
          failure = e;
        }
      }
      end(failure);
    }

    /** Never throws, because it may run inside UCX. */
    private void end(@Nullable Throwable failure) {
      try {
        if (stage != null) {
          stage.close();
          stage = null;
        }
        // A failed send leaves a gap in the sequence numbers, so the connection cannot continue.
        if (failure != null && (use != Use.RECEIVE || failure instanceof Link.UnusableException)) {
          failures.onFailure(peerId, epoch, failure);
        }
        completion.onDone(failure);
        spares.add(this);
      } catch (Throwable e) {
        LOG.error("Busbar could not end a UCX request.", e);
      }
    }
  }
}
