package io.busbar.shuffle.internal.driver;

import io.busbar.shuffle.internal.storage.StorageFolder;
import java.io.IOException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.network.util.NettyUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates the application's folder in the storage, and empties it. It never holds up a job. */
final class StorageCleaner {
  private static final Logger LOG = LoggerFactory.getLogger(StorageCleaner.class);

  /** Hadoop gives all shutdown hooks 30 seconds. */
  private static final long STOP_SECONDS = 20;

  private interface Action {
    void run(StorageFolder folder) throws IOException;
  }

  private final String uri;
  private final Configuration hadoop;

  /** Its queue has at most one entry for each shuffle. */
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(NettyUtils.createThreadFactory("busbar-storage"));

  /** Used only by that thread. */
  private @Nullable StorageFolder folder;

  StorageCleaner(String uri, Configuration hadoop, Consumer<Throwable> onUnusable) {
    this.uri = uri;
    this.hadoop = hadoop;
    submit(StorageFolder::create, onUnusable);
  }

  String uri() {
    return uri;
  }

  void deleteShuffle(int shuffleId) {
    submit(
        opened -> opened.deleteShuffle(shuffleId),
        e -> LOG.debug("Shuffle {} stays in {} until the application ends.", shuffleId, uri, e));
  }

  void deleteAll() {
    submit(
        opened -> {
          try (opened) {
            opened.deleteAll();
          }
        },
        e -> LOG.warn("Busbar could not delete {}: {}", uri, e.toString()));
    thread.shutdown();
    try {
      if (!thread.awaitTermination(STOP_SECONDS, TimeUnit.SECONDS)) {
        LOG.warn("Busbar could not delete {} within {} s.", uri, STOP_SECONDS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void submit(Action action, Consumer<Throwable> onFailure) {
    try {
      thread.execute(
          () -> {
            try {
              if (folder == null) {
                folder = new StorageFolder(uri, hadoop);
              }
              action.run(folder);
            } catch (IOException | RuntimeException | LinkageError e) {
              onFailure.accept(e);
            }
          });
    } catch (RejectedExecutionException stopped) {
      LOG.debug("The application has ended, and {} with it.", uri);
    }
  }
}
