package io.busbar.plugin.internal.status;

import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Accumulates {@link Activity} events in bounded memory. It keeps only the latest shuffles, and
 * downsamples the time series.
 */
final class ActivityHistory {
  static final int MAX_SHUFFLES = 500;
  private static final int MAX_SAMPLES = 600;

  private final TreeMap<Integer, Activity.Shuffle> shuffles = new TreeMap<>();
  private List<Activity.Sample> samples = new ArrayList<>();
  private Activity.@Nullable Grid pairs;

  void add(Activity more) {
    more.shuffles().forEach(shuffle -> shuffles.put(shuffle.id(), shuffle));
    while (shuffles.size() > MAX_SHUFFLES) {
      shuffles.pollFirstEntry();
    }
    samples.addAll(more.samples());
    if (samples.size() > MAX_SAMPLES) {
      downsample();
    }
    pairs = more.pairs() != null ? more.pairs() : pairs;
  }

  Activity.@Nullable Shuffle shuffle(int id) {
    return shuffles.get(id);
  }

  Activity all() {
    return new Activity(List.copyOf(shuffles.values()), List.copyOf(samples), pairs);
  }

  /**
   * Divides the time series into equal intervals. Keeps the very first sample, and for each
   * interval its last sample with the interval's peak memory.
   */
  private void downsample() {
    long first = samples.get(0).millis();
    long span = Math.abs(samples.get(samples.size() - 1).millis() - first);
    // A power of two, so that each interval is a union of intervals of earlier passes.
    long step = 2 * Long.highestOneBit(span / (MAX_SAMPLES / 2) + 1);
    TreeMap<Long, Activity.Sample> kept = new TreeMap<>();
    for (Activity.Sample sample : samples) {
      kept.merge(
          Math.floorDiv(sample.millis() - first - 1, step),
          sample,
          (earlier, later) ->
              new Activity.Sample(
                  later.millis(),
                  later.shuffled(),
                  later.collected(),
                  Math.max(earlier.held(), later.held()),
                  Math.max(earlier.stored(), later.stored())));
    }
    samples = new ArrayList<>(kept.values());
  }
}
