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
final class Attempt implements AutoCloseable {
  private static final Map<UUID, Attempt> OPEN = new ConcurrentHashMap<>();

  final UUID id = UUID.randomUUID();
  private boolean started;
  private boolean givenUp;
  private @Nullable Trace latest;

  private record Report(UUID id, @Nullable Trace trace) implements DriverCall<Boolean> {
    @Override
    public Boolean answer(DriverSide driver) {
      Attempt attempt = OPEN.get(id);
      return attempt != null && attempt.hear(trace);
    }
  }

  private Attempt(@Nullable Trace resumed) {
    latest = resumed;
  }

  static Attempt open(@Nullable Trace resumed) {
    var attempt = new Attempt(resumed);
    OPEN.put(attempt.id, attempt);
    return attempt;
  }

  /** On an executor: says that the stage runs, and throws if the driver no longer wants it. */
  static void report(UUID id, @Nullable Trace trace) {
    try {
      if (!ExecutorSide.runtime().ask(new Report(id, trace))) {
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

  synchronized @Nullable Trace latest() {
    return latest;
  }

  private synchronized boolean hear(@Nullable Trace trace) {
    started = !givenUp;
    latest = trace != null ? trace : latest;
    return started;
  }

  @Override
  public void close() {
    OPEN.remove(id);
  }
}
