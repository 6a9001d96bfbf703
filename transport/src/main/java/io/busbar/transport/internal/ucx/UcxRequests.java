package io.busbar.transport.internal.ucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.Gpu;
import io.busbar.memory.internal.Pool;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.SlabSource;
import io.busbar.transport.internal.Link;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.UcxCallback;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucp.UcpRequestParams;
import org.openucx.jucx.ucs.UcsConstants;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts UCX requests on buffers, and ends each exactly once. Memory that UCX cannot take as it is
 * goes through a host buffer: device memory where UCX has no CUDA support, and an empty rendezvous
 * message, which travels as one byte.
 */
final class UcxRequests {
  private static final Logger LOG = LoggerFactory.getLogger(UcxRequests.class);

  /** A call into JUCX. */
  interface Start {
    void run(long address, long bytes, UcxCallback callback, UcpRequestParams parameters);
  }

  private final UcxMemory memory;
  private final @Nullable Gpu gpu;
  private final Pool staging = new Pool(SlabSource.HOST, 1 << 20, Long.MAX_VALUE);

  /**
   * Device buffers of failed receives. Closing an endpoint stops a network card's writes, but not
   * those of a peer that has the memory mapped through CUDA IPC, and that may only be stopped.
   */
  private final List<PooledBuffer> quarantine = new ArrayList<>();

  private boolean gpuInUse;

  /** Takes the GPU whose memory UCX can move, if any. */
  UcxRequests(UcxMemory memory, @Nullable Gpu gpu) {
    this.memory = memory;
    this.gpu = gpu;
  }

  /** UCX calls CUDA on whichever thread drives it, and expects a current context there. */
  void bindGpu() {
    if (gpu != null && gpuInUse) {
      gpu.driver().bind();
    }
  }

  void send(PooledBuffer payload, boolean rendezvous, Link.Completion completion, Start start) {
    Request request = new Request(completion, null, payload.length());
    try {
      if (rendezvous && needsStage(payload, payload.length())) {
        request.stage().copyFrom(0, payload, 0, payload.length());
      }
      request.start(payload, start);
    } catch (RuntimeException e) {
      request.end(e);
    }
  }

  /** Returns false if the request failed at once. */
  boolean receive(PooledBuffer target, long length, Link.Completion completion, Start start) {
    Request request = new Request(completion, target, length);
    try {
      if (needsStage(target, length)) {
        request.stage();
      }
      request.start(target, start);
      return true;
    } catch (RuntimeException e) {
      request.end(e);
      return false;
    }
  }

  /** Call after the worker has been closed. */
  void close() {
    quarantine.forEach(PooledBuffer::close);
    staging.close();
  }

  private boolean needsStage(PooledBuffer buffer, long length) {
    return length == 0 || (buffer.kind() == MemoryKind.DEVICE && gpu == null);
  }

  private final class Request extends UcxCallback {
    private final Link.Completion completion;
    private final @Nullable PooledBuffer target;
    private final long length;
    private @Nullable PooledBuffer stage;
    private boolean ended;

    Request(Link.Completion completion, @Nullable PooledBuffer target, long length) {
      this.completion = completion;
      this.target = target;
      this.length = length;
    }

    PooledBuffer stage() {
      stage = staging.allocate(Math.max(1, length));
      return stage;
    }

    void start(PooledBuffer buffer, Start start) {
      gpuInUse |= buffer.kind() == MemoryKind.DEVICE;
      bindGpu();
      PooledBuffer used = stage != null ? stage : buffer;
      start.run(
          used.address(), stage != null ? stage.length() : length, this, memory.parametersOf(used));
    }

    @Override
    public void onSuccess(UcpRequest request) {
      RuntimeException failure = null;
      if (stage != null && target != null) {
        try {
          target.copyFrom(0, stage, 0, length);
        } catch (RuntimeException e) {
          failure = e;
        }
      }
      end(failure);
    }

    @Override
    public void onError(int status, String message) {
      if (!ended
          && target != null
          && stage == null
          && target.kind() == MemoryKind.DEVICE
          && status == UcsConstants.STATUS.UCS_ERR_CANCELED) {
        quarantine.add(target.retain());
      }
      end(new IOException("UCX: " + message));
    }

    /** Never throws, because it may run inside UCX. */
    void end(@Nullable Throwable failure) {
      if (ended) {
        return;
      }
      ended = true;
      try {
        if (stage != null) {
          stage.close();
        }
        completion.onDone(failure);
      } catch (Throwable e) {
        LOG.error("Busbar could not end a UCX request.", e);
      }
    }
  }
}
