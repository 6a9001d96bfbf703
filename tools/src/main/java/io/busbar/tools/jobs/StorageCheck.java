package io.busbar.tools.jobs;

import static java.util.Objects.requireNonNull;

import io.busbar.shuffle.internal.ShuffleSettings;
import io.busbar.shuffle.internal.storage.StorageFolder;
import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.tools.doctor.Diagnosis.Problem;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.SparkConf;
import org.apache.spark.deploy.SparkHadoopUtil;

/** Tries {@code spark.busbar.shuffle.storage} in the way that the shuffle uses it. */
final class StorageCheck {
  private static final long TIMEOUT_SECONDS = 60;

  private StorageCheck() {}

  /** Writes, reads and deletes an object in a new folder. Returns the problem, if there is one. */
  static Optional<Problem> run(SparkConf conf, String where) {
    return ShuffleSettings.STORAGE.in(conf).flatMap(uri -> run(uri, conf, where));
  }

  private static Optional<Problem> run(String uri, SparkConf conf, String where) {
    var attempt = new FutureTask<Void>(() -> roundTrip(uri, conf), null);
    // A client may retry for many minutes, and need not heed an interrupt.
    Thread thread = new Thread(attempt, "busbar-doctor");
    thread.setDaemon(true);
    thread.start();
    String cause;
    try {
      attempt.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
      return Optional.empty();
    } catch (ExecutionException e) {
      Throwable failure = requireNonNull(e.getCause());
      cause =
          String.valueOf(failure instanceof UncheckedIOException ? failure.getCause() : failure);
    } catch (TimeoutException e) {
      cause = "it did not answer within " + TIMEOUT_SECONDS + " s";
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      cause = "the check was interrupted";
    }
    return Optional.of(
        new Problem(
            where,
            "the storage " + uri + " cannot be used: " + cause,
            "Check the URI, that its client (such as hadoop-aws) is among the jars, and that the"
                + " credentials allow writing, reading, listing and deleting there."));
  }

  private static void roundTrip(String uri, SparkConf conf) {
    var id = new MapOutputId(0, 0);
    byte[] bytes = new byte[1 << 20];
    ThreadLocalRandom.current().nextBytes(bytes);
    try (var folder =
        new StorageFolder(
            StorageFolder.uriFor(uri, "doctor"), SparkHadoopUtil.get().newConfiguration(conf))) {
      folder.create();
      try {
        folder.write(id, "doctor", new ByteArrayInputStream(bytes));
        try (InputStream in = folder.read(id, "doctor")) {
          if (!Arrays.equals(bytes, in.readNBytes(bytes.length + 1))) {
            throw new IOException("it returned other bytes than were written");
          }
        }
      } finally {
        folder.deleteAll();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
