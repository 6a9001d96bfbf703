package io.busbar.shuffle.internal.fetch;

import io.busbar.plugin.internal.Settings;
import java.time.Duration;

/**
 * How fetches share the executor's memory for transfers: half for the replies that it serves, half
 * for those that its tasks wait for.
 *
 * @param replyBytes the largest reply that a reader asks for
 * @param peersAtOnce how many peers one reader has a request out to
 * @param repliesAtOnce how many replies the server has on their way
 * @param timeout how long a reader waits for one reply
 */
public record FetchLimits(
    int replyBytes,
    int peersAtOnce,
    int repliesAtOnce,
    int servingThreads,
    int maxRetries,
    Duration retryWait,
    Duration timeout) {
  static final int MAX_REPLY_BYTES = 1 << 20;

  private static final int MIN_REPLY_BYTES = 128 << 10;

  /** A join reads two shuffles at once. */
  private static final int READERS_PER_TASK = 2;

  public static FetchLimits of(Settings settings) {
    int cores = settings.executorCores();
    long half = settings.transferBytes() / 2;
    long perReader = half / cores / READERS_PER_TASK;
    int replyBytes = clamp(perReader / 4, MIN_REPLY_BYTES, MAX_REPLY_BYTES);
    return new FetchLimits(
        replyBytes,
        clamp(perReader / replyBytes - 1, 1, 32),
        clamp(half / replyBytes, 4, 1024),
        clamp(2L * cores, 2, 32),
        settings.conf().getInt("spark.shuffle.io.maxRetries", 3),
        Duration.ofSeconds(settings.conf().getTimeAsSeconds("spark.shuffle.io.retryWait", "5s")),
        settings.timeout());
  }

  private static int clamp(long value, int minimum, int maximum) {
    return (int) Math.max(minimum, Math.min(maximum, value));
  }
}
