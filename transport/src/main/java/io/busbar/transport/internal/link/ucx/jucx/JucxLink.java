package io.busbar.transport.internal.link.ucx.jucx;

import static java.util.Comparator.comparingLong;
import static java.util.Objects.requireNonNull;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.CudaDriver.Scope;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.ProcessLocation;
import io.busbar.transport.internal.link.ucx.RdmaDevices;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucs.UcsConstants;

/**
 * The implementation of {@link UcxLink}. Each shard has its own UCX worker, in its own UCX context.
 * The contexts are separate because during a rendezvous UCX adds remote keys to a memory
 * registration without a lock, so concurrent workers must not share a registration.
 */
public final class JucxLink implements UcxLink {
  private final UcxOptions options;
  private final String version;
  private final ProcessLocation location = ProcessLocation.ofThisProcess();
  private final RdmaDevices rdma = RdmaDevices.ofThisHost();
  private final boolean hasSharedMemory;
  private final List<UcpContext> contexts = new ArrayList<>();

  /**
   * The GPU whose CUDA context is current while UCX makes progress, or null if UCX cannot move
   * device memory.
   */
  private final @Nullable Gpu gpu;

  private final List<UcxWorker> workers = new ArrayList<>();
  private long selfId;

  /** UCX of that version must already be loaded. */
  public JucxLink(UcxOptions options, String version) throws IOException {
    this.options = options;
    this.version = version;
    Jucx.load();
    // Slabs are deregistered on whichever thread frees them, so the context must be thread-safe.
    UcpParams parameters =
        new UcpParams().requestAmFeature().requestWakeupFeature().setMtWorkersShared(true);
    if (hasRdma()) {
      parameters.requestRmaFeature();
    }
    options.config(rdma, System.getenv()).forEach(parameters::setConfig);
    hasSharedMemory = options.allowsSharedMemory(rdma, System.getenv());
    contexts.add(new UcpContext(parameters));
    boolean cuda =
        UcsConstants.MEMORY_TYPE.isMemTypeSupported(
            contexts.get(0).getMemoryTypesMask(), UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_CUDA);
    // UCX supports several GPUs in one process from 1.19.
    int maxGpus = version.startsWith("1.18.") ? 1 : Integer.MAX_VALUE;
    List<Gpu> gpus = options.gpus();
    gpu = cuda && !gpus.isEmpty() && gpus.size() <= maxGpus ? gpus.get(0) : null;
    try {
      while (contexts.size() < options.workers()) {
        contexts.add(new UcpContext(parameters));
      }
      for (UcpContext context : contexts) {
        var memory = new UcxMemory(context, options.gpus());
        workers.add(new UcxWorker(Jucx.newSerializedWorker(context), memory, gpu, location));
      }
    } catch (UcxException e) {
      close();
      throw e;
    }
  }

  @Override
  public String toString() {
    return "UCX " + version + options.describe(rdma);
  }

  @Override
  public String version() {
    return version;
  }

  @Override
  public boolean hasUnusableRdma() {
    return options.network() != UcxOptions.Network.NONE && rdma.whyUnusable() != null;
  }

  @Override
  public boolean reachesOtherHosts() {
    return options.reachesOtherHosts(rdma);
  }

  @Override
  public boolean hasSharedMemory() {
    return hasSharedMemory;
  }

  @Override
  public boolean isSerialized() {
    return workers.stream().allMatch(worker -> Jucx.isSerialized(worker.handle()));
  }

  @Override
  public boolean isRegisteredAsCuda(PooledBuffer buffer) throws IOException {
    UcxMemory memory =
        workers.stream()
            .map(UcxWorker::memory)
            .max(comparingLong(each -> each.count(buffer.kind())))
            .orElseThrow();
    return memory.registrationOf(buffer).reportedType()
        == UcsConstants.MEMORY_TYPE.UCS_MEMORY_TYPE_CUDA;
  }

  @Override
  public long registrations(MemoryKind kind) {
    return workers.stream().mapToLong(worker -> worker.memory().count(kind)).sum();
  }

  @Override
  public String name() {
    return "ucx";
  }

  @Override
  public String start(long id, List<Host> shards) {
    if (shards.size() != workers.size()) {
      throw new IllegalArgumentException("UCX needs as many workers as there are shards.");
    }
    selfId = id;
    for (int i = 0; i < shards.size(); i++) {
      workers.get(i).start(shards.get(i));
    }
    return new UcxAddress(
            location,
            workers.stream().map(worker -> UcxAddress.WorkerAddress.of(worker.handle())).toList())
        .toString();
  }

  @Override
  public String addressFor(long peerId, String ownAddress) {
    return UcxAddress.parse(ownAddress).narrowedTo(peerId).toString();
  }

  @Override
  public @Nullable String whyUnusable(String address) {
    ProcessLocation there = UcxAddress.parse(address).location();
    if (reachesOtherHosts()
        || (location.sharesMemoryWith(there) && !location.hasUnusableSharedMemoryLanesTo(there))) {
      return null;
    }
    return (location.host().equals(there.host())
            ? "it is in other namespaces"
            : "it is on another host")
        + ", and UCX has no authentication or encryption"
        + " (spark.busbar.ucx.trustedNetwork=true allows it)";
  }

  /** Without an RDMA NIC, Netty is the normal link between hosts, and needs no warning. */
  @Override
  public boolean warnsIfUnusable() {
    return rdma.areUsable();
  }

  @Override
  public boolean hasEnded(String address) {
    return location.knowsProcessHasEnded(UcxAddress.parse(address).location());
  }

  @Override
  public Connection connect(Peer peer, int epoch) throws IOException {
    UcxAddress address = UcxAddress.parse(requireNonNull(peer.addresses().get(name())));
    UcxWorker worker = workers.get(Link.shardOf(peer.id(), workers.size()));
    return new UcxConnection(
        worker,
        worker.endpoints().open(peer.id(), address.from(location, selfId), epoch),
        new UcxConnection.Remote(peer.id(), epoch, address.location()),
        new UcxConnection.Capabilities(
            hasSharedMemory && location.sharesMemoryWith(address.location()),
            hasRdma(),
            !hasRdma() || rdma.lockableBytes() == Long.MAX_VALUE));
  }

  @Override
  public Poller poller(int shard) {
    return workers.get(shard);
  }

  @Override
  public void close() {
    workers.forEach(UcxWorker::close);
    boolean usedGpu = workers.stream().anyMatch(worker -> worker.requests().hasUsedGpu());
    try (Scope ignored = gpu != null && usedGpu ? gpu.driver().enter() : Scope.NONE) {
      workers.forEach(worker -> worker.memory().close());
      contexts.forEach(UcpContext::close);
    }
  }

  private boolean hasRdma() {
    return options.usesRdma(rdma);
  }
}
