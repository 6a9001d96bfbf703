package io.busbar.transport.internal.link.ucx.jucx;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.openucx.jucx.UcxException;
import org.openucx.jucx.ucp.UcpEndpoint;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpWorker;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens and closes a worker's endpoints. Guarded by the shard's lock.
 *
 * <p>UCX pairs a worker's n-th endpoint to a peer with the peer's n-th endpoint back, even if that
 * one has been closed. If one side missed a connection attempt, every later endpoint would be
 * paired with a dead one. So each side creates one endpoint for every epoch, including an unused
 * filler endpoint for each epoch that it missed. Fillers stay open as long as the real endpoint
 * after them, because closing them would break its TCP wire-up.
 */
final class UcxEndpoints {
  private static final Logger LOG = LoggerFactory.getLogger(UcxEndpoints.class);

  /**
   * Bounds the endpoints that one attempt creates, because the epoch comes from the peer. The next
   * attempt continues from there.
   */
  private static final int MAX_FILLERS = 64;

  /** Bounds the map of epochs. It is more than the routes and histories that a shard keeps. */
  private static final int MAX_PEERS = 1 << 15;

  private final UcpWorker worker;
  private final UcxRequests.Failures failures;

  /** For each peer, the epoch that its next endpoint will be paired in. The least recent first. */
  private final Map<Long, Integer> nextEpochs = new LinkedHashMap<>(16, 0.75f, true);

  /** Each endpoint in use, with its fillers. JUCX holds their error handlers only weakly. */
  private final IdentityHashMap<UcpEndpoint, List<UcpEndpoint>> open = new IdentityHashMap<>();

  /** Endpoints cannot be closed inside UCX's callbacks, so they wait here for the next poll. */
  private final ArrayDeque<UcpEndpoint> toClose = new ArrayDeque<>();

  UcxEndpoints(UcpWorker worker, UcxRequests.Failures failures) {
    this.worker = worker;
    this.failures = failures;
  }

  UcpEndpoint open(long peerId, byte[] address, int epoch) throws IOException {
    ByteBuffer direct = ByteBuffer.allocateDirect(address.length).put(address).flip();
    List<UcpEndpoint> fillers = new ArrayList<>();
    try {
      for (int next = nextEpochs.getOrDefault(peerId, 0); next < epoch; next++) {
        if (fillers.size() == MAX_FILLERS) {
          throw new IOException("UCX is still " + (epoch - next) + " connections behind");
        }
        fillers.add(create(peerId, direct, next));
      }
      UcpEndpoint endpoint = create(peerId, direct, epoch);
      open.put(endpoint, fillers);
      return endpoint;
    } catch (IOException | RuntimeException e) {
      toClose.addAll(fillers);
      throw e;
    }
  }

  void closeLater(UcpEndpoint endpoint) {
    List<UcpEndpoint> fillers = open.remove(endpoint);
    if (fillers != null) {
      toClose.add(endpoint);
      toClose.addAll(fillers);
    }
  }

  /** Closes the endpoints that were passed to {@link #closeLater}, and returns how many. */
  int closeWaiting() {
    int closed = 0;
    for (; !toClose.isEmpty(); closed++) {
      try {
        toClose.remove().closeNonBlockingForce();
      } catch (UcxException alreadyBroken) {
        LOG.debug("Closing a UCX endpoint", alreadyBroken);
      }
    }
    return closed;
  }

  boolean anyWaitsToClose() {
    return !toClose.isEmpty();
  }

  boolean areAllClosed() {
    return open.isEmpty() && toClose.isEmpty();
  }

  private UcpEndpoint create(long peerId, ByteBuffer address, int epoch) {
    nextEpochs.put(peerId, epoch + 1); // UCX counts an attempt that fails, too.
    if (nextEpochs.size() > MAX_PEERS) {
      nextEpochs.remove(nextEpochs.keySet().iterator().next());
    }
    return worker.newEndpoint(
        new UcpEndpointParams()
            .setUcpAddress(address)
            .setPeerErrorHandlingMode()
            .setErrorHandler(
                (failed, status, message) ->
                    failures.onFailure(peerId, epoch, new IOException("UCX: " + message))));
  }
}
