package io.busbar.shuffle.internal.fetch;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Chooses the {@link WireCodec} that an executor's readers request, from the measured throughput of
 * its TCP replies. Thread-safe.
 *
 * <p>A sample counts all bytes that arrived while one request waited, since requests queue behind
 * each other. A busy CPU slows some samples on any link, but a slow link slows nearly all. So
 * compression starts when 14 of the last 16 samples are slow, and stops when most are fast.
 */
public final class WireCodecSelector {
  private static final int SAMPLES = 16;
  private static final int VOTES_TO_COMPRESS = 14;
  private static final int MIN_SAMPLE_BYTES = 64 << 10;

  /**
   * Subtracted from each sample: a round trip and its wake-ups, which compression cannot shorten.
   */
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
   * Records the arrival of a reply.
   *
   * @param arrivedBefore the value of {@link #arrivedBytes} when the request was sent
   * @param nanos the time since then, less the time that the server took to build the reply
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
