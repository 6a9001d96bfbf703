package io.busbar.transport.internal.ucx;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.CudaDriver;
import io.busbar.memory.internal.Gpu;
import io.busbar.memory.internal.PooledBuffer;
import io.busbar.memory.internal.RawMemory;
import io.busbar.transport.internal.Header;
import io.busbar.transport.internal.Link;
import io.busbar.transport.internal.Peer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.concurrent.TimeUnit;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpAmData;
import org.openucx.jucx.ucp.UcpConstants;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;
import org.openucx.jucx.ucs.UcsConstants;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries messages as UCX active messages, over RDMA, shared memory, CUDA IPC or TCP. The
 * transport's lock makes the single-threaded worker safe.
 */
public final class UcxLink implements Link, Link.Poller {
  private static final Logger LOG = LoggerFactory.getLogger(UcxLink.class);
  static final int MESSAGE_ID = 1;

  private static final long CLOSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final UcxOptions options;
  private final String version;
  private final String domain = UcxOptions.sharedMemoryDomain();

  /** What comes before the pid in the addresses of processes whose pids mean the same here. */
  private final String processPrefix =
      domain + " " + Files.readSymbolicLink(Path.of("/proc/self/ns/pid")) + " ";

  private final RdmaDevices rdma = RdmaDevices.ofThisHost();
  private final UcpContext context;
  private final UcpWorker worker;
  private final long workerHandle;
  private final UcxMemory memory;
  private final UcxRequests requests;
  private final UcxEndpoints endpoints;
  private final ByteBuffer outgoingHeader = ByteBuffer.allocateDirect(Header.MAX_BYTES);
  private final Header incomingHeader = new Header();
  private final ByteBuffer incomingBytes = RawMemory.view(0, 0);
  private final ByteBuffer pollDescriptor =
      ByteBuffer.allocateDirect(8).order(ByteOrder.nativeOrder());

  private @Nullable Host host;
  private boolean open = true;

  /** Opens UCX, or throws an exception that says why it cannot be used. */
  public static UcxLink open(UcxOptions options) throws IOException {
    String version = UcxLibrary.load(options.home());
    try {
      return new UcxLink(options, version);
    } catch (UcxException | LinkageError e) {
      throw new IOException("UCX " + version + " did not start (" + e.getMessage() + ")", e);
    }
  }

  private UcxLink(UcxOptions options, String version) throws IOException {
    this.options = options;
    this.version = version;
    Gpu gpu = options.gpu();
    if (gpu != null && gpu.driver().remoteWrites() == CudaDriver.RemoteWrites.UNSAFE) {
      UcxLibrary.setDefault("UCX_IB_GPU_DIRECT_RDMA", "no");
    }
    // Slabs are deregistered on whichever thread frees them, so the context must be thread-safe.
    UcpParams parameters =
        new UcpParams().requestAmFeature().requestWakeupFeature().setMtWorkersShared(true);
    if (hasRdma()) {
      parameters.requestRmaFeature();
    }
    options.config(rdma).forEach(parameters::setConfig);
    context = new UcpContext(parameters);
    try {
      worker = context.newWorker(new UcpWorkerParams());
    } catch (UcxException e) {
      context.close();
      throw e;
    }
    workerHandle = worker.getNativeId();
    memory = new UcxMemory(context);
    boolean cuda =
        UcsConstants.MEMORY_TYPE.isMemTypeSupported(
            context.getMemoryTypesMask(), UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_CUDA);
    requests = new UcxRequests(memory, cuda ? gpu : null, this::onFailure);
    endpoints = new UcxEndpoints(worker, this::onFailure);
    pollDescriptor.putInt(0, worker.getEventFD()).putShort(4, LibC.POLLIN);
  }

  @Override
  public String toString() {
    return "UCX " + version + options.describe(rdma);
  }

  public String version() {
    return version;
  }

  /** Returns whether the host has an RDMA card that the operator could make usable. */
  public boolean wastesRdma() {
    return options.network() && rdma.objection() != null;
  }

  /** Returns false if the operator has taken shared memory from UCX. */
  public boolean hasSharedMemory() {
    return !options.network() || UcxOptions.allowsSharedMemory(System.getenv("UCX_TLS"));
  }

  /** Asks UCX what it takes a buffer's slab for. */
  public boolean isRegisteredAsCuda(PooledBuffer buffer) throws IOException {
    return memory.registrationOf(buffer).reportedType()
        == UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_CUDA;
  }

  /** Returns how many slabs of a kind have been registered so far. */
  public long registrations(MemoryKind kind) {
    return memory.count(kind);
  }

  @Override
  public String name() {
    return "ucx";
  }

  @Override
  public String start(Host host) {
    this.host = host;
    worker.setAmRecvHandler(MESSAGE_ID, this::onMessage, UcpConstants.UCP_AM_FLAG_WHOLE_MSG);
    ByteBuffer address = worker.getAddress();
    return processPrefix
        + ProcessHandle.current().pid()
        + " "
        + StandardCharsets.US_ASCII.decode(Base64.getEncoder().encode(address));
  }

  @Override
  public @Nullable String objection(String address) {
    return options.network() || address.startsWith(domain + " ")
        ? null
        : "it is on another host, and UCX has no authentication or encryption"
            + " (spark.busbar.ucx.trustedNetwork=true allows it)";
  }

  @Override
  public boolean hasEnded(String address) {
    return address.startsWith(processPrefix)
        && ProcessHandle.of(
                Long.parseLong(address.substring(processPrefix.length(), address.lastIndexOf(' '))))
            .isEmpty();
  }

  @Override
  public void reclaim(LongPredicate hasEnded) {
    requests.reclaim(hasEnded);
  }

  @Override
  public Connection connect(Peer peer, int epoch) throws IOException {
    String address = requireNonNull(peer.addresses().get(name()));
    byte[] decoded = Base64.getDecoder().decode(address.substring(address.lastIndexOf(' ') + 1));
    return new UcxConnection(this, endpoints.open(peer.id(), decoded, epoch), peer.id(), epoch);
  }

  @Override
  public Poller poller() {
    return this;
  }

  @Override
  public int poll() {
    requests.bindGpu();
    int work = endpoints.closeWaiting();
    try {
      return work + worker.progress() + requests.poll();
    } catch (Exception e) {
      throw new IllegalStateException("UCX failed to make progress", e);
    }
  }

  @Override
  public boolean arm() {
    return requests.sweep() == 0
        && !endpoints.anyWaitsToClose()
        && Ucp.ucp_worker_arm(workerHandle) == Ucp.OK;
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
  public void close() {
    Runnable shutDown =
        () -> {
          long start = System.nanoTime();
          while ((poll() > 0 || !endpoints.areAllClosed() || !requests.isIdle())
              && System.nanoTime() - start < CLOSE_NANOS) {
            Thread.yield();
          }
          requests.abandon();
          open = false;
          worker.close();
          requests.close();
          memory.close();
          context.close();
        };
    if (host == null) {
      shutDown.run();
    } else {
      host.locked(shutDown);
    }
  }

  boolean hasRdma() {
    return options.network() && rdma.areUsable();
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

  /** Returns a header's bytes, up to the position, until the next call. */
  ByteBuffer encode(Header header) {
    header.writeTo(outgoingHeader.clear());
    return outgoingHeader;
  }

  void closeLater(UcpEndpoint endpoint) {
    endpoints.closeLater(endpoint);
  }

  private void onFailure(long peerId, int epoch, Throwable cause) {
    requireNonNull(host).onFailure(peerId, epoch, cause);
  }

  /** Never throws, because it runs inside UCX. */
  private int onMessage(
      long headerAddress, long headerBytes, UcpAmData data, @Nullable UcpEndpoint reply) {
    try {
      Header header =
          incomingHeader.readFrom(
              RawMemory.repoint(incomingBytes, headerAddress, (int) headerBytes));
      if (header.rendezvous()
          && data.getLength() == Math.max(1, header.length())
          && !data.isDataValid()) {
        var offer = new UcxOffer(data.getDataHandle(), header);
        requireNonNull(host).onOffer(header, offer);
        return offer.leaveCallback();
      }
      if (header.rendezvous() || data.getLength() != header.length() || !data.isDataValid()) {
        throw new IOException(
            "A payload of " + data.getLength() + " bytes does not match " + header);
      }
      requireNonNull(host)
          .onMessage(
              header,
              RawMemory.repoint(incomingBytes, data.getDataAddress(), (int) header.length()));
    } catch (Throwable failure) {
      LOG.warn("Busbar dropped a message that came over UCX.", failure);
    }
    return UcsConstants.STATUS.UCS_OK;
  }

  private final class UcxOffer implements Offer {
    private final long descriptor;
    private final long length;
    private final long peerId;
    private final int epoch;
    private boolean inCallback = true;
    private boolean settled;

    UcxOffer(long descriptor, Header header) {
      this.descriptor = descriptor;
      length = header.length();
      peerId = header.sender();
      epoch = header.epoch();
    }

    /** Returns the status that tells UCX whether to keep the descriptor. */
    int leaveCallback() {
      inCallback = false;
      return settled ? UcsConstants.STATUS.UCS_OK : UcsConstants.STATUS.UCS_INPROGRESS;
    }

    @Override
    public void pull(PooledBuffer target, Completion completion) {
      UcxRequests.Request request =
          requests.prepare(UcxRequests.Use.RECEIVE, target, length, peerId, epoch, completion);
      if (request == null) {
        discard();
        return;
      }
      settled = true;
      request.started(
          Ucp.ucp_am_recv_data_nbx(
              workerHandle, descriptor, request.address(), request.bytes(), request.parameters(0)));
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
