package io.busbar.it.jobs;

import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.openucx.jucx.ucp.UcpContext;
import org.openucx.jucx.ucp.UcpEndpointParams;
import org.openucx.jucx.ucp.UcpParams;
import org.openucx.jucx.ucp.UcpRequest;
import org.openucx.jucx.ucp.UcpWorker;
import org.openucx.jucx.ucp.UcpWorkerParams;

/** A user's own use of JUCX: a worker on loopback, which lasts as long as the process. */
final class OwnJucx {
  private static final int BYTES = 1 << 20;

  private final UcpWorker worker =
      new UcpContext(
              new UcpParams()
                  .requestTagFeature()
                  .setConfig("TLS", "tcp")
                  .setConfig("NET_DEVICES", "lo")
                  // Unlike the other protocols, this one needs both sides' TCP segments alike.
                  .setConfig("RNDV_THRESH", "inf"))
          .newWorker(new UcpWorkerParams().requestThreadSafety());

  /** Sends a message to another worker, and returns the name of the jar that did it. */
  String sendTo(OwnJucx other) throws Exception {
    byte[] content = new byte[BYTES];
    new Random(1).nextBytes(content);
    ByteBuffer sent = ByteBuffer.allocateDirect(BYTES).put(content).flip();
    ByteBuffer received = ByteBuffer.allocateDirect(BYTES);
    UcpRequest receive = other.worker.recvTaggedNonBlocking(received, 0, 0, null);
    UcpRequest send =
        worker
            .newEndpoint(new UcpEndpointParams().setUcpAddress(other.worker.getAddress()))
            .sendTaggedNonBlocking(sent, null);
    for (long start = System.nanoTime(); !send.isCompleted() || !receive.isCompleted(); ) {
      if (System.nanoTime() - start > TimeUnit.SECONDS.toNanos(20)) {
        throw new IllegalStateException("The job's own message did not arrive.");
      }
      worker.progress();
      other.worker.progress();
    }
    if (!received.equals(sent)) {
      throw new IllegalStateException("The job's own message is damaged.");
    }
    return Path.of(UcpWorker.class.getProtectionDomain().getCodeSource().getLocation().toURI())
        .getFileName()
        .toString();
  }
}
