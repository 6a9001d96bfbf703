package io.busbar.transport.internal.link.ucx.jucx;

import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.transport.internal.link.Link;
import io.busbar.transport.internal.link.MessageHeader;
import io.busbar.transport.internal.link.ProcessLocation;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A UCX endpoint to one peer. Guarded by the shard's lock. */
final class UcxConnection implements Link.Connection {
  private static final Logger LOG = LoggerFactory.getLogger(UcxConnection.class);

  /** The {@code UCP_AM_SEND_FLAG_} bits. */
  private static final int EAGER = 1 << 1;

  private static final int RENDEZVOUS = 1 << 2;
  private static final int COPY_HEADER = 1 << 3;

  /** With its headers, a piece fits one of the TCP segments that {@link UcxOptions} asks for. */
  private static final int TCP_PIECE_BYTES = 128 << 10;

  /** The peer and epoch of a connection. */
  record Remote(long peerId, int epoch, ProcessLocation location) {}

  /**
   * Capabilities that do not depend on the lanes that UCX chooses.
   *
   * @param hasRdmaNic whether this process uses an RDMA NIC
   * @param takesAnyMemory whether it can register memory without a limit
   */
  record Capabilities(boolean sharesMemory, boolean hasRdmaNic, boolean takesAnyMemory) {}

  private final UcxWorker worker;
  private final UcpEndpoint endpoint;
  private final long handle;
  private final Remote remote;
  private final Capabilities capabilities;
  private final String hostPath;
  private final String devicePath;
  private final boolean isTcp;
  private final boolean movesDeviceMemory;

  /**
   * Whether one-sided reads are allowed. On other lanes UCX would emulate them in software, without
   * checking their range.
   */
  private final boolean hasRdma;

  UcxConnection(UcxWorker worker, UcpEndpoint endpoint, Remote remote, Capabilities capabilities) {
    this.worker = worker;
    this.endpoint = endpoint;
    this.remote = remote;
    this.capabilities = capabilities;
    handle = endpoint.getNativeId();
    UcxLanes lanes = UcxLanes.of(handle);
    hostPath = "ucx/" + lanes.messages();
    devicePath = lanes.haveCudaIpc() ? "ucx/cuda_ipc" : hostPath;
    isTcp = lanes.messages().equals("tcp");
    if (lanes.haveCudaIpc() || lanes.anyIsConnectionless()) {
      worker
          .requests()
          .quarantine()
          .watch(remote.peerId, remote.location, lanes.anyIsConnectionless());
    }
    hasRdma = capabilities.hasRdmaNic && lanes.areRdma();
    Gpu gpu = worker.requests().gpu();
    movesDeviceMemory =
        gpu != null
            && (lanes.haveCudaIpc()
                || (hasRdma && gpu.driver().remoteWrites() != CudaDriver.RemoteWrites.UNSAFE));
  }

  @Override
  public String path(MemoryKind kind) {
    return kind == MemoryKind.DEVICE ? devicePath : hostPath;
  }

  @Override
  public void send(MessageHeader header, PooledBuffer payload, Link.Completion completion) {
    boolean rendezvous = header.rendezvous;
    ByteBuffer encoded = worker.encode(header);
    UcxRequests.Request request =
        prepare(
            rendezvous ? UcxRequests.Use.RENDEZVOUS_SEND : UcxRequests.Use.EAGER_SEND,
            payload,
            completion);
    if (request != null) {
      request.started(
          Ucp.ucp_am_send_nbx(
              handle,
              UcxWorker.MESSAGE_ID,
              RawMemory.addressOf(encoded),
              encoded.position(),
              request.address(),
              request.bytes(),
              request.parameters(COPY_HEADER | (rendezvous ? RENDEZVOUS : EAGER))));
    }
  }

  @Override
  public int streamPieceBytes() {
    return isTcp ? TCP_PIECE_BYTES : 0;
  }

  @Override
  public boolean takesAnyMemory() {
    return capabilities.takesAnyMemory;
  }

  @Override
  public boolean movesDeviceMemory() {
    return movesDeviceMemory;
  }

  @Override
  public boolean sharesMemory() {
    return capabilities.sharesMemory;
  }

  @Override
  public byte @Nullable [] remoteKeyOf(PooledBuffer memory) {
    try {
      return hasRdma ? worker.memory().registrationOf(memory).remoteKey() : null;
    } catch (Link.UnusableException e) {
      LOG.debug("Memory cannot be registered for RDMA reads", e);
      return null;
    }
  }

  @Override
  public Link.@Nullable Offer remoteRead(byte[] key, long address) {
    if (!hasRdma || key.length == 0) {
      return null;
    }
    long[] unpacked = new long[1];
    return Ucp.ucp_ep_rkey_unpack(handle, key, unpacked) == Ucp.OK
        ? new RemoteRead(unpacked[0], address)
        : null;
  }

  @Override
  public void close() {
    worker.endpoints().closeLater(endpoint);
  }

  private UcxRequests.@Nullable Request prepare(
      UcxRequests.Use use, PooledBuffer buffer, Link.Completion completion) {
    return worker
        .requests()
        .prepare(use, buffer, buffer.length(), remote.peerId, remote.epoch, completion);
  }

  /** An RDMA read, in which the peer's CPU has no part. */
  private final class RemoteRead implements Link.Offer {
    private final long key;
    private final long address;

    RemoteRead(long key, long address) {
      this.key = key;
      this.address = address;
    }

    @Override
    public void pull(PooledBuffer target, Link.Completion completion) {
      UcxRequests.Request request =
          prepare(
              UcxRequests.Use.REMOTE_READ,
              target,
              failure -> {
                discard();
                completion.onDone(failure);
              });
      if (request != null) {
        request.started(
            Ucp.ucp_get_nbx(
                handle, request.address(), request.bytes(), address, key, request.parameters(0)));
      }
    }

    @Override
    public void discard() {
      if (worker.isOpen()) {
        Ucp.ucp_rkey_destroy(key);
      }
    }
  }
}
