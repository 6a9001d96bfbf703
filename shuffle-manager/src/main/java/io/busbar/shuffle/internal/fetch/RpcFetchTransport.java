package io.busbar.shuffle.internal.fetch;

import io.busbar.memory.internal.pool.BufferPool;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Sends one reader's requests as RPCs over Busbar's transport. */
final class RpcFetchTransport implements FetchTransport {
  private final int shuffleId;
  private final Transport transport;
  private final BufferPool pool;
  private final WireCodecSelector selector;
  private volatile @Nullable Thread waiter;

  RpcFetchTransport(
      int shuffleId, Transport transport, BufferPool pool, WireCodecSelector selector) {
    this.shuffleId = shuffleId;
    this.transport = transport;
    this.pool = pool;
    this.selector = selector;
  }

  @Override
  public FetchTransport.Call send(
      Peer peer, List<FetchRequest.Item> items, long skip, int replyBytes, Runnable onEnd) {
    long arrivedBefore = selector.arrivedBytes();
    long sentNanos = nanoTime();
    var call =
        transport.call(
            peer,
            FetchRequest.SERVICE,
            new FetchRequest(shuffleId, replyBytes, selector.codec(), skip, items).encode(),
            replyBytes,
            pool,
            (label, bytes) -> {
              ReplyLabel replyLabel = ReplyLabel.decode(label);
              if (replyLabel.isStream()) {
                long nanos = nanoTime() - sentNanos - 1000L * replyLabel.serverMicros();
                selector.record(arrivedBefore, bytes, nanos);
              }
              onEnd.run();
              LockSupport.unpark(waiter);
            });
    return new FetchTransport.Call() {
      @Override
      public FetchReply take() throws IOException {
        return FetchReply.parse(call.take(), items.size(), replyBytes, pool);
      }

      @Override
      public void close() {
        call.close();
      }
    };
  }

  @Override
  public void await(BooleanSupplier condition, long nanos) {
    waiter = Thread.currentThread();
    transport.sleepUntil(condition, nanos);
    waiter = null;
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }
}
