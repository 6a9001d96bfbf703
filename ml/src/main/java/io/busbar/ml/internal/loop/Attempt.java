package io.busbar.ml.internal.loop;

import io.busbar.plugin.internal.DriverCall;
import io.busbar.plugin.internal.DriverSide;
import io.busbar.plugin.internal.ExecutorSide;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The driver's record of one stage of a fit, which its rank 0 reports to. Thread-safe. */
public final class Attempt implements AutoCloseable {
  private static final Map<UUID, Attempt> OPEN = new ConcurrentHashMap<>();

  final UUID id = UUID.randomUUID();
  private boolean started;
  private boolean givenUp;
  private @Nullable Progress latest;

  private record Report(UUID id, @Nullable Progress progress) implements DriverCall<Boolean> {
    @Override
    public Boolean answer(DriverSide driver) {
      Attempt attempt = OPEN.get(id);
      return attempt != null && attempt.hear(progress);
    }
  }

  private Attempt(@Nullable Progress resumed) {
    latest = resumed;
  }

  static Attempt open(@Nullable Progress resumed) {
    var attempt = new Attempt(resumed);
    OPEN.put(attempt.id, attempt);
    return attempt;
  }

  /** On an executor: says that the stage runs, and throws if the driver no longer wants it. */
  public static void report(UUID id, @Nullable Progress progress) {
    try {
      if (!ExecutorSide.runtime().ask(new Report(id, progress))) {
        throw new IllegalStateException("The driver has given up this attempt of the fit.");
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Returns whether it has given up. If so, a stage that starts later ends at once. */
  synchronized boolean giveUpUnlessStarted() {
    givenUp = !started;
    return givenUp;
  }

  synchronized @Nullable Progress latest() {
    return latest;
  }

  private synchronized boolean hear(@Nullable Progress progress) {
    started = !givenUp;
    latest = progress != null ? progress.after(latest) : latest;
    return started;
  }

  @Override
  public void close() {
    OPEN.remove(id);
  }
}
