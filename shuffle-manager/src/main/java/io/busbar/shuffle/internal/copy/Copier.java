package io.busbar.shuffle.internal.copy;

import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.shuffle.internal.driver.CopyRpcs;
import io.busbar.shuffle.internal.fetch.OutputMissingException;
import io.busbar.shuffle.internal.fetch.RemoteOutput;
import io.busbar.shuffle.internal.format.FrameCopier;
import io.busbar.shuffle.internal.placement.CopyPlanner;
import io.busbar.shuffle.internal.placement.Order;
import io.busbar.shuffle.internal.storage.StorageFolder;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.shuffle.internal.store.PendingOutput;
import io.busbar.shuffle.internal.store.ShuffleStore;
import io.busbar.shuffle.internal.store.StoredRange;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.apache.commons.lang3.StringUtils;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.deploy.SparkHadoopUtil;
import org.apache.spark.network.util.NettyUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Carries out the driver's orders to move bytes, on threads of its own. Thread-safe. */
final class Copier implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Copier.class);

  /** Shorter than the time after which the driver takes this executor to be the stuck one. */
  private static final Duration REPLY_TIMEOUT = Duration.ofSeconds(8);

  private static final int MAX_REASON_CHARS = 400;

  private interface Source {
    InputStream open() throws IOException;
  }

  /** This executor cannot store a copy. */
  private static final class NoRoomException extends IOException {
    private static final long serialVersionUID = 1;

    NoRoomException(String message, @Nullable Throwable cause) {
      super(message, cause);
    }
  }

  private final ExecutorRuntime executor;
  private final String executorId;
  private final ShuffleStore store;
  private final boolean durable;
  private final LocalDisks disks;

  /** The driver bounds both queues: by its limits on transfers, and by this executor's outputs. */
  private final ThreadPoolExecutor receivers;

  private final ThreadPoolExecutor uploaders;
  private final Set<MapOutputId> receiving = ConcurrentHashMap.newKeySet();

  /** It sees the jars of {@code --jars} and {@code --packages}, such as hadoop-aws. */
  private final ClassLoader applicationLoader = Thread.currentThread().getContextClassLoader();

  private @Nullable StorageFolder storage;
  private volatile boolean hasDeletedObjects;

  Copier(ExecutorRuntime executor, ShuffleStore store, boolean durable, LocalDisks disks) {
    this.executor = executor;
    this.executorId = executor.env().executorId();
    this.store = store;
    this.durable = durable;
    this.disks = disks;
    int cores = executor.settings().executorCores();
    receivers = pool("busbar-copy", Math.min(32, 4 + cores));
    uploaders = pool("busbar-upload", Math.min(8, 1 + cores));
  }

  void pull(Order.Pull order) {
    OutputSummary output = order.output();
    receive(
        output,
        false,
        () -> {
          if (!disks.hasRoomFor(output.bytes())) {
            throw new NoRoomException("its local disks are nearly full", null);
          }
          return new RemoteOutput(
              executor.transport(), executor.transferPool(), order.source(), output, REPLY_TIMEOUT);
        });
  }

  void restore(Order.Restore order) {
    receive(
        order.output(),
        true,
        () -> storage(order.folder()).read(order.output().id(), order.uploader()));
  }

  /** Declines a copy, because this executor is leaving. */
  void refuse(MapOutputId id) {
    inBackground(() -> report(id, CopyPlanner.Failure.LEAVING, "it is leaving", false));
  }

  void inBackground(Runnable action) {
    receivers.execute(action);
  }

  void upload(Order.Upload order) {
    uploaders.execute(
        () -> {
          MapOutputId id = order.output().id();
          StorageFolder folder;
          try (StoredRange range = store.open(id, 0, order.output().partitions())) {
            if (range == null) {
              throw new OutputMissingException();
            }
            folder = storage(order.folder());
            folder.write(id, executorId, range.stream());
          } catch (IOException | RuntimeException | LinkageError e) {
            hasDeletedObjects = true;
            reportFailure(id, e, true);
            return;
          }
          if (!isWanted(new CopyRpcs.Copied(executorId, id, order.output().bytes(), true))) {
            hasDeletedObjects = true;
            folder.delete(id, executorId);
          }
        });
  }

  @Override
  public void close() {
    receivers.shutdownNow();
    uploaders.shutdownNow();
    try {
      // Interrupted uploads delete what they have written.
      if (uploaders.awaitTermination(2, TimeUnit.SECONDS)
          && receivers.awaitTermination(2, TimeUnit.SECONDS)) {
        closeStorage();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (IOException e) {
      LOG.debug("Busbar could not close its storage.", e);
    }
  }

  private void receive(OutputSummary output, boolean isSizeExact, Source source) {
    MapOutputId id = output.id();
    if (!receiving.add(id)) {
      return; // The copy that is under way will be reported.
    }
    receivers.execute(
        () -> {
          long bytes;
          try {
            OutputSummary held = store.summaryOf(id);
            bytes = held != null ? held.bytes() : copy(output, isSizeExact, source);
          } catch (IOException | RuntimeException | LinkageError e) {
            receiving.remove(id);
            reportFailure(id, e, false);
            return;
          }
          receiving.remove(id);
          if (!isWanted(new CopyRpcs.Copied(executorId, id, bytes, false))) {
            store.remove(id);
          }
        });
  }

  /** Only a whole and verified copy becomes visible to readers. Returns its size. */
  private long copy(OutputSummary output, boolean isSizeExact, Source source) throws IOException {
    try (InputStream in = source.open();
        PendingOutput pending =
            store.create(output.id(), output.partitions(), 0, output.bytes(), durable)) {
      long[] lengths =
          FrameCopier.copy(in, blamingDisk(pending), output.partitions(), output.bytes());
      long bytes = Arrays.stream(lengths).sum();
      if (isSizeExact && bytes != output.bytes()) {
        throw new EOFException("its object has " + bytes + " of " + output.bytes() + " bytes");
      }
      pending.commit(lengths);
      return bytes;
    }
  }

  private static OutputStream blamingDisk(PendingOutput pending) {
    return new java.io.FilterOutputStream(pending) {
      @Override
      public void write(byte[] bytes, int offset, int length) throws IOException {
        try {
          pending.write(bytes, offset, length);
        } catch (IOException e) {
          throw new NoRoomException(String.valueOf(e.getMessage()), e);
        }
      }
    };
  }

  private boolean isWanted(CopyRpcs.Copied copied) {
    try {
      return executor.ask(copied);
    } catch (IOException e) {
      LOG.debug("The driver did not hear of a copy of {}.", copied.id(), e);
      return false;
    }
  }

  private void reportFailure(MapOutputId id, Throwable cause, boolean isUpload) {
    LOG.debug("Busbar could not copy {}.", id, cause);
    CopyPlanner.Failure failure =
        cause instanceof OutputMissingException
            ? CopyPlanner.Failure.MISSING
            : cause instanceof NoRoomException
                ? CopyPlanner.Failure.TARGET
                : CopyPlanner.Failure.OTHER;
    report(id, failure, StringUtils.left(cause.toString(), MAX_REASON_CHARS), isUpload);
  }

  private void report(MapOutputId id, CopyPlanner.Failure failure, String cause, boolean isUpload) {
    String reason = "executor " + executorId + ": " + cause;
    try {
      executor.ask(new CopyRpcs.CopyFailed(executorId, id, failure, reason, isUpload));
    } catch (IOException e) {
      LOG.debug("The driver did not hear of that.", e);
    }
  }

  private synchronized StorageFolder storage(String uri) throws IOException {
    if (storage == null) {
      Configuration hadoop = SparkHadoopUtil.get().newConfiguration(executor.env().conf());
      hadoop.setClassLoader(applicationLoader);
      storage = new StorageFolder(uri, hadoop);
    }
    return storage;
  }

  private synchronized void closeStorage() throws IOException {
    try (StorageFolder folder = storage) {
      if (folder != null && hasDeletedObjects) {
        folder.deleteIfEmpty();
      }
    }
  }

  private ThreadPoolExecutor pool(String name, int threads) {
    ThreadFactory factory = NettyUtils.createThreadFactory(name);
    var pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            1,
            TimeUnit.MINUTES,
            new LinkedBlockingQueue<>(),
            work -> {
              Thread thread = factory.newThread(work);
              thread.setContextClassLoader(applicationLoader);
              return thread;
            },
            new ThreadPoolExecutor.DiscardPolicy());
    pool.allowCoreThreadTimeOut(true);
    return pool;
  }
}
