package io.busbar.shuffle.internal.table;

import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.shuffle.internal.fetch.OutputMissingException;
import io.busbar.transport.internal.IncomingMessage;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.RpcCall;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;

/** The fetch of one table block from another executor, straight into device memory. */
final class TableBlockFetch implements AutoCloseable {
  private static final long WAIT_SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  final Peer peer;
  private final ExecutorRuntime runtime;
  private final String executorId;
  private final PooledBuffer target;
  private final Mailbox mailbox;
  private final RpcCall call;
  private final IncomingMessage reply;

  /** Sends the request. Takes over the caller's reference to {@code target}. */
  TableBlockFetch(
      ExecutorRuntime runtime, Peer peer, TableBlock.Location location, PooledBuffer target) {
    this.runtime = runtime;
    this.peer = peer;
    this.target = target;
    executorId = location.executorId();
    mailbox = runtime.transport().open(TableBlockServer.PURPOSE + " requests");
    reply = mailbox.receive(peer, 0, target);
    byte[] request =
        ByteBuffer.allocate(2 * Long.BYTES).putLong(location.key()).putLong(mailbox.id()).array();
    call =
        runtime
            .transport()
            .call(
                peer,
                TableBlockServer.SERVICE,
                request,
                0,
                runtime.transferPool(),
                RpcCall.Listener.NONE);
  }

  /** Waits for the block, and returns a reference that the caller closes. */
  PooledBuffer await(Runnable checkNotCancelled) throws IOException {
    long deadline = System.nanoTime() + runtime.settings().timeout().toNanos();
    while (!call.await(WAIT_SLICE_NANOS) || !reply.await(WAIT_SLICE_NANOS)) {
      checkNotCancelled.run();
      if (mailbox.mayHaveLostMessages(peer)) {
        throw new IOException("the connection to it broke");
      }
      if (System.nanoTime() - deadline > 0 || runtime.peers().isGone(executorId)) {
        throw new IOException("it is gone, or did not answer within spark.busbar.timeout");
      }
    }
    if (reply.hasLabel(TableBlockServer.MISSING)) {
      throw new OutputMissingException();
    }
    if (!reply.hasLabel(TableBlockServer.FOUND) || reply.length() != target.length()) {
      throw new IOException("it cannot send the table; its log says why");
    }
    return target.retain();
  }

  @Override
  public void close() {
    call.close();
    mailbox.close();
    target.close();
  }
}
