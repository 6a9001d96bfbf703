package io.busbar.shuffle.internal.table;

import io.busbar.memory.internal.cuda.DeviceBufferStore;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.shuffle.internal.ShuffleRuntime;
import io.busbar.shuffle.internal.fetch.OutputMissingException;
import io.busbar.shuffle.internal.store.LocalDirShuffleFiles;
import io.busbar.transport.internal.Mailbox;
import io.busbar.transport.internal.MessageLabel;
import io.busbar.transport.internal.Peer;
import io.busbar.transport.internal.Transport;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import org.apache.spark.network.util.NettyUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stores the table blocks that this executor's map tasks have left on its GPU, and serves them to
 * other executors.
 */
public final class TableBlockServer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(TableBlockServer.class);

  /**
   * A request holds a block's key and a mailbox id. The answer is a message to that mailbox, which
   * holds the block if its label is {@link #FOUND}.
   */
  static final int SERVICE = 3;

  static final String PURPOSE = "tables";
  static final MessageLabel FOUND = new MessageLabel(1, 0);
  static final MessageLabel MISSING = new MessageLabel(2, 0);

  private static final int THREADS = 4;
  private static final int MAX_QUEUED = 1 << 16;

  private record StoredBlock(int shuffleId, long mapId, DeviceBufferStore.Entry entry) {}

  private final ExecutorRuntime runtime;
  private final DeviceBufferStore store;
  private final Map<Long, StoredBlock> blocks = new ConcurrentHashMap<>();
  private final AtomicLong keys = new AtomicLong();
  private final ThreadPoolExecutor threads =
      new ThreadPoolExecutor(
          THREADS,
          THREADS,
          1,
          TimeUnit.MINUTES,
          new LinkedBlockingQueue<>(MAX_QUEUED),
          NettyUtils.createThreadFactory("busbar-tables"));
  private final Mailbox mailbox;
  private final Transport.Service service;

  private TableBlockServer(ExecutorRuntime runtime) {
    this.runtime = runtime;
    Gpu gpu = runtime.gpus().first().require();
    store =
        new DeviceBufferStore(
            gpu,
            gpu.driver().totalMemory() / 2, // Only half, as cuDF cannot make this store spill.
            runtime.component(ShuffleRuntime.class).store().pool(),
            () -> new LocalDirShuffleFiles(runtime.env()).newFile().toPath());
    threads.allowCoreThreadTimeOut(true);
    mailbox = runtime.transport().open(PURPOSE);
    service =
        runtime
            .transport()
            .serve(
                SERVICE,
                PURPOSE,
                request -> {
                  threads.execute(() -> serve(request.from(), ByteBuffer.wrap(request.bytes())));
                  request.reply(MessageLabel.NONE);
                });
  }

  public static TableBlockServer of(ExecutorRuntime runtime) {
    return runtime.service(TableBlockServer.class, TableBlockServer::new);
  }

  public long bytes(DeviceBufferStore.Tier tier) {
    return store.bytes(tier);
  }

  public void remove(int shuffleId) {
    remove(block -> block.shuffleId == shuffleId);
  }

  /** Removes the blocks of a map task that has failed. */
  void removeMap(long mapId) {
    remove(block -> block.mapId == mapId);
  }

  /** Takes over a device buffer, and returns its key. */
  long add(int shuffleId, long mapId, PooledBuffer buffer) {
    long key = keys.incrementAndGet();
    blocks.put(key, new StoredBlock(shuffleId, mapId, store.add(buffer)));
    return key;
  }

  PooledBuffer acquire(long key) throws IOException {
    StoredBlock block = blocks.get(key);
    if (block == null) {
      throw new OutputMissingException();
    }
    return block.entry.acquire();
  }

  @Override
  public void close() {
    service.close();
    mailbox.close();
    threads.shutdownNow();
    store.close();
  }

  private void remove(Predicate<StoredBlock> unwanted) {
    blocks.forEach(
        (key, block) -> {
          if (unwanted.test(block) && blocks.remove(key) != null) {
            block.entry.close();
          }
        });
  }

  /**
   * Sends a block, and waits until it is received. That bounds how many spilled blocks are loaded
   * from disk at once.
   */
  private void serve(Peer to, ByteBuffer request) {
    long key = request.getLong();
    long replyTo = request.getLong();
    try (PooledBuffer block = acquire(key)) {
      mailbox.send(to, replyTo, 0, FOUND, block).await(runtime.settings().timeout().toNanos(), 0);
    } catch (IOException | RuntimeException e) {
      LOG.warn("Busbar could not send a table to {}", to, e);
      try (PooledBuffer nothing = runtime.transferPool().allocate(0)) {
        mailbox.send(
            to,
            replyTo,
            0,
            e instanceof OutputMissingException ? MISSING : MessageLabel.NONE,
            nothing);
      }
    }
  }
}
