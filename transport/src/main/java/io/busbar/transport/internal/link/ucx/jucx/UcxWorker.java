package io.busbar.transport.internal.link.ucx.jucx;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.CudaDriver.Scope;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.link.ProcessLocation;
import io.busbar.transport.internal.link.ucx.BufferQuarantine;
import io.busbar.transport.internal.link.ucx.LibC;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.TimeUnit;
import org.agrona.concurrent.YieldingIdleStrategy;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.ucp.UcpAmData;
import org.openucx.jucx.ucp.UcpConstants;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucs.UcsConstants;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A shard's UCX worker. It receives active messages and delivers them to the shard. The shard's
 * lock ensures that only one thread at a time uses it.
 */
final class UcxWorker implements Link.Poller {
  private static final Logger LOG = LoggerFactory.getLogger(UcxWorker.class);
  static final int MESSAGE_ID = 1;

  private static final long CLOSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final UcpWorker worker;
  private final long handle;
  private final UcxMemory memory;
  private final UcxRequests requests;
  private final UcxEndpoints endpoints;
  private final ByteBuffer outgoingHeader = ByteBuffer.allocateDirect(MessageHeader.MAX_BYTES);
  private final MessageHeader incomingHeader = new MessageHeader();
  private final ByteBuffer incomingBytes = RawMemory.view(0, 0);
  private final ByteBuffer pollDescriptor =
      ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder());

  private Link.@Nullable Host host;
  private boolean open = true;

  /** Takes over the worker. {@code gpu} is the one whose memory UCX can move, if any. */
  UcxWorker(UcpWorker worker, UcxMemory memory, @Nullable Gpu gpu, ProcessLocation location) {
    this.worker = worker;
    this.memory = memory;
    handle = worker.getNativeId();
    requests = new UcxRequests(memory, gpu, new BufferQuarantine(location), this::onFailure);
    endpoints = new UcxEndpoints(worker, this::onFailure);
    pollDescriptor.putInt(0, worker.getEventFD()).putShort(4, LibC.POLLIN);
  }

  @Override
  public int poll() {
    boolean mayCallCuda = !requests.isIdle() || endpoints.anyWaitsToClose();
    try (Scope ignored = mayCallCuda ? requests.enterGpu() : Scope.NONE) {
      return endpoints.closeWaiting() + worker.progress() + requests.poll();
    } catch (Exception e) {
      throw new IllegalStateException("UCX failed to make progress", e);
    }
  }

  @Override
  public boolean arm() {
    try (Scope ignored = requests.enterGpu()) {
      return requests.sweep() == 0
          && !endpoints.anyWaitsToClose()
          && Ucp.ucp_worker_arm(handle) == Ucp.OK;
    }
  }

  @Override
  public void sleep(int timeoutMs) {
    LibC.poll(RawMemory.addressOf(pollDescriptor), 1, timeoutMs);
  }

  @Override
  public void wake() {
    worker.signal();
  }

  @Override
  public void tick() {
    requests.quarantine().reclaim();
  }

  void start(Link.Host shard) {
    host = shard;
    worker.setAmRecvHandler(MESSAGE_ID, this::onMessage, UcpConstants.UCP_AM_FLAG_WHOLE_MSG);
  }

  /** Waits up to a second for outstanding requests, and closes the worker. Takes the lock. */
  void close() {
    if (host == null) {
      shutDown();
    } else {
      host.locked(this::shutDown);
    }
  }

  long handle() {
    return handle;
  }

  boolean isOpen() {
    return open;
  }

  UcxMemory memory() {
    return memory;
  }

  UcxRequests requests() {
    return requests;
  }

  UcxEndpoints endpoints() {
    return endpoints;
  }

  /**
   * Encodes a header into a reused buffer, whose position is its length. Valid until the next call.
   */
  ByteBuffer encode(MessageHeader header) {
    header.writeTo(outgoingHeader.clear());
    return outgoingHeader;
  }

  private void shutDown() {
    long start = System.nanoTime();
    while ((poll() > 0 || !endpoints.areAllClosed() || !requests.isIdle())
        && System.nanoTime() - start < CLOSE_NANOS) {
      YieldingIdleStrategy.INSTANCE.idle();
    }
    requests.abandon();
    open = false;
    try (Scope ignored = requests.enterGpu()) {
      worker.close();
      requests.close();
    }
  }

  private void onFailure(long peerId, int epoch, Throwable cause) {
    requireNonNull(host).onFailure(peerId, epoch, cause);
  }

  /** Never throws, because it runs inside UCX. */
  private int onMessage(
      long headerAddress, long headerBytes, UcpAmData data, @Nullable UcpEndpoint reply) {
    try {
      MessageHeader header =
          incomingHeader.readFrom(
              RawMemory.repoint(incomingBytes, headerAddress, (int) headerBytes));
      if (header.rendezvous
          && data.getLength() == Math.max(1, header.length)
          && !data.isDataValid()) {
        var offer = new UcxOffer(data.getDataHandle(), header);
        requireNonNull(host).onOffer(header, offer);
        return offer.leaveCallback();
      }
      if (header.rendezvous || data.getLength() != header.length || !data.isDataValid()) {
        throw new IOException(
            "A payload of " + data.getLength() + " bytes does not match " + header);
      }
      requireNonNull(host)
          .onMessage(
              header, RawMemory.repoint(incomingBytes, data.getDataAddress(), (int) header.length));
    } catch (Throwable failure) {
      LOG.warn("Busbar dropped a message that came over UCX.", failure);
    }
    return UcsConstants.STATUS.UCS_OK;
  }

  private final class UcxOffer implements Link.Offer {
    private final long descriptor;
    private final long length;
    private final long peerId;
    private final int epoch;
    private boolean inCallback = true;
    private boolean settled;

    UcxOffer(long descriptor, MessageHeader header) {
      this.descriptor = descriptor;
      length = header.length;
      peerId = header.sender;
      epoch = header.epoch;
    }

    /** Returns the status that tells UCX whether to keep the descriptor. */
    int leaveCallback() {
      inCallback = false;
      return settled ? UcsConstants.STATUS.UCS_OK : UcsConstants.STATUS.UCS_INPROGRESS;
    }

    @Override
    public void pull(PooledBuffer target, Link.Completion completion) {
      UcxRequests.Request request =
          requests.prepare(UcxRequests.Use.RECEIVE, target, length, peerId, epoch, completion);
      if (request == null) {
        discard();
        return;
      }
      settled = true;
      request.started(
          Ucp.ucp_am_recv_data_nbx(
              handle, descriptor, request.address(), request.bytes(), request.parameters(0)));
    }

    @Override
    public void discard() {
      if (!settled && !inCallback && open) {
        worker.amDataRelease(descriptor);
      }
      settled = true;
    }
  }
}
