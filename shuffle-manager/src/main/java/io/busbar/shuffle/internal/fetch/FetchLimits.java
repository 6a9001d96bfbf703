package io.busbar.shuffle.internal.fetch;

import io.busbar.plugin.internal.Settings;
import java.time.Duration;

/**
 * The limits on an executor's fetches. Of its memory for transfers, half is for the replies that it
 * serves, a quarter is divided among its readers, and a quarter is a pool that readers borrow from.
 *
 * @param replyBytes the largest reply that a reader requests
 * @param ownBytes the bytes of replies that a reader may hold without borrowing
 * @param windowBytes the most bytes of replies that a reader may hold
 * @param sharedBytes the size of the pool that readers borrow from
 * @param maxRequests how many requests a reader may have in flight
 * @param servingBytes the most memory that the server's replies may hold
 * @param timeout how long a reader waits for one reply
 */
public record FetchLimits(
    int replyBytes,
    long ownBytes,
    long windowBytes,
    long sharedBytes,
    int maxRequests,
    long servingBytes,
    int servingThreads,
    int maxRetries,
    Duration retryWait,
    Duration timeout) {
  static final int MAX_REPLY_BYTES = 1 << 20;

  /** This many replies of a reader's own bytes are reserved for the range that it is reading. */
  static final int RESERVED_REPLIES = 2;

  private static final int OWN_REPLIES = 2 * RESERVED_REPLIES;
  private static final int MIN_REPLY_BYTES = 64 << 10;

  /** A join reads two shuffles at once. */
  private static final int READERS_PER_TASK = 2;

  /** Returns the limits for an executor that runs {@code tasks} tasks at once. */
  public static FetchLimits of(Settings settings, int tasks) {
    long half = settings.transferBytes() / 2;
    long window = settings.number("spark.reducer.maxSizeInFlight").longValue() << 20;
    long own = Math.min(window, half / 2 / tasks / READERS_PER_TASK);
    int replyBytes = clamp(own / OWN_REPLIES, MIN_REPLY_BYTES, MAX_REPLY_BYTES);
    own = Math.max(own, (long) OWN_REPLIES * replyBytes);
    return new FetchLimits(
        replyBytes,
        own,
        Math.max(own, window),
        Math.max(0, half - own * tasks * READERS_PER_TASK),
        Math.max(1, settings.number("spark.reducer.maxReqsInFlight").intValue()),
        half,
        clamp(2L * settings.executorCores(), 2, 32),
        settings.conf().getInt("spark.shuffle.io.maxRetries", 3),
        Duration.ofSeconds(settings.conf().getTimeAsSeconds("spark.shuffle.io.retryWait", "5s")),
        settings.timeout());
  }

  private static int clamp(long value, int minimum, int maximum) {
    return (int) Math.max(minimum, Math.min(maximum, value));
  }
}
