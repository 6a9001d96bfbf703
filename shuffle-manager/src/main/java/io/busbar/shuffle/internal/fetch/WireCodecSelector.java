package io.busbar.shuffle.internal.fetch;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Chooses the codec that an executor's readers ask for, by how fast replies reach it over TCP.
 * Thread-safe.
 *
 * <p>A sample counts all that arrived while one request waited, since requests queue behind each
 * other. A busy CPU slows some samples on any link, but a slow link slows nearly all.
 */
public final class WireCodecSelector {
  private static final int SAMPLES = 16;
  private static final int VOTES_TO_COMPRESS = 14;
  private static final int MIN_SAMPLE_BYTES = 64 << 10;

  /** The time that a round trip and its wake-ups may take, which compression would not shorten. */
  private static final long LATENCY_NANOS = TimeUnit.MILLISECONDS.toNanos(2);

  private final AtomicLong arrivedBytes = new AtomicLong();
  private final WireCodec[] votes = new WireCodec[SAMPLES];
  private int next;
  private volatile WireCodec codec = WireCodec.NONE;

  public WireCodecSelector() {
    Arrays.fill(votes, WireCodec.NONE);
  }

  WireCodec codec() {
    return codec;
  }

  /** Returns the bytes that have arrived so far. */
  long arrivedBytes() {
    return arrivedBytes.get();
  }

  /**
   * Takes a reply as it arrives.
   *
   * @param arrivedBefore {@link #arrivedBytes} when it was asked for
   * @param nanos since then, less the time that the server took to make it
   */
  void record(long arrivedBefore, int bytes, long nanos) {
    long sampleBytes = arrivedBytes.addAndGet(bytes) - arrivedBefore;
    if (sampleBytes >= MIN_SAMPLE_BYTES) {
      vote(WireCodec.forSpeed((double) sampleBytes / Math.max(1, nanos - LATENCY_NANOS)));
    }
  }

  private synchronized void vote(WireCodec vote) {
    votes[next] = vote;
    next = (next + 1) % SAMPLES;
    WireCodec[] sorted = votes.clone();
    Arrays.sort(sorted);
    WireCodec agreed = sorted[SAMPLES - VOTES_TO_COMPRESS];
    WireCodec median = sorted[SAMPLES / 2];
    codec = agreed.compareTo(codec) > 0 ? agreed : median.compareTo(codec) < 0 ? median : codec;
  }
}
