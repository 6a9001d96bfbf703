package io.busbar.transport.internal.link.ucx.jucx;

import io.busbar.memory.internal.NativeBindings;
import io.busbar.memory.internal.RawMemory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * The UCX transport of each of an endpoint's lanes.
 *
 * <p>UCX does not report what each lane is used for, so this class infers it. UCX lists the lanes
 * for one-sided operations first, so with an RDMA NIC the first lane is the NIC's, even within a
 * host. But it sends messages on the lane with the lowest latency, which is shared memory if there
 * is any.
 */
record UcxLanes(List<String> transports) {
  /** The layout of {@code ucp_ep_attr_t}: a mask, a name and two socket addresses come first. */
  private static final int EP_ATTR_TRANSPORTS = 8 + 32 + 128 + 128;

  private static final int EP_ATTR_BYTES = 512;
  private static final long EP_ATTR_FIELD_TRANSPORTS = 1 << 3;
  private static final int TRANSPORT_ENTRY_BYTES = 16;
  private static final int MAX_LANES = 64;

  private static final Set<String> SHARED_MEMORY = Set.of("sysv", "posix", "xpmem");

  static UcxLanes of(long endpoint) {
    ByteBuffer entries =
        ByteBuffer.allocateDirect(MAX_LANES * TRANSPORT_ENTRY_BYTES).order(ByteOrder.nativeOrder());
    long[] attributes = new long[EP_ATTR_BYTES / Long.BYTES];
    int transports = EP_ATTR_TRANSPORTS / Long.BYTES;
    attributes[0] = EP_ATTR_FIELD_TRANSPORTS;
    attributes[transports] = RawMemory.addressOf(entries);
    attributes[transports + 1] = MAX_LANES;
    attributes[transports + 2] = TRANSPORT_ENTRY_BYTES;
    boolean known = Ucp.ucp_ep_query(endpoint, attributes) == Ucp.OK;
    return new UcxLanes(
        IntStream.range(0, known ? (int) attributes[transports + 1] : 0)
            .mapToObj(
                lane -> NativeBindings.stringAt(entries.getLong(lane * TRANSPORT_ENTRY_BYTES)))
            .toList());
  }

  /** Returns the transport that carries messages. */
  String messages() {
    return transports.stream()
        .filter(SHARED_MEMORY::contains)
        .findFirst()
        .orElse(transports.isEmpty() ? "unknown" : transports.get(0));
  }

  /** Returns whether messages travel on an RDMA transport (RC or DC). */
  boolean areRdma() {
    return messages().startsWith("rc_") || messages().startsWith("dc_");
  }

  boolean haveCudaIpc() {
    return transports.contains("cuda_ipc");
  }

  /** Returns whether the peer's NIC can access memory without a connection, as on DC and EFA. */
  boolean anyIsConnectionless() {
    return transports.stream().anyMatch(name -> name.startsWith("dc_") || name.equals("srd"));
  }
}
