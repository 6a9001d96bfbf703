package io.busbar.plugin.internal.status;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.util.List;
import java.util.Map;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.jspecify.annotations.Nullable;

/**
 * A listener event with the application-wide statistics that the driver computes: totals for each
 * shuffle, a time series, and the traffic between executors. A logged event holds only what has
 * changed since the previous one.
 *
 * <p>Event logs store this as JSON under the class's name, so neither that name nor a JSON field
 * may change.
 *
 * @param pairs the whole traffic matrix, or null if it has not changed
 */
public record Activity(List<Shuffle> shuffles, List<Sample> samples, @Nullable Grid pairs)
    implements SparkListenerEvent {
  static final Activity NONE = new Activity(List.of(), List.of(), null);

  /** The name of the metric for the bytes that the map stage wrote. */
  public static final String WRITTEN = "written";

  /** The name of the metric for the rows that join filters dropped in the map stage. */
  public static final String DROPPED = "dropped";

  /**
   * A shuffle's totals.
   *
   * @param stage the last stage that wrote it, or -1 if that is not known
   * @param metrics by the names in this class and in {@link ShuffleMetrics}
   */
  // Without this, the Jackson of Spark 3.5 writes the renamed field first.
  @JsonPropertyOrder({"id", "stage", "attempt", "job", "figures"})
  public record Shuffle(
      int id,
      int stage,
      int attempt,
      String job,
      @JsonProperty("figures") Map<String, Long> metrics) {}

  /**
   * The application's totals at one moment.
   *
   * @param shuffled the bytes shuffled so far
   * @param collected the bytes that collectives have sent so far
   * @param held the memory that the shuffle has reserved
   * @param stored the part of {@code held} that map output fills
   */
  public record Sample(long millis, long shuffled, long collected, long held, long stored) {
    Sample at(long otherMillis) {
      return new Sample(otherMillis, shuffled, collected, held, stored);
    }
  }

  /**
   * The matrix of shuffle bytes sent between executors.
   *
   * @param group how many consecutive executor ids share a row or a column
   * @param side the number of rows, and of columns
   * @param bytes the cells in row-major order, with a row for each sender
   */
  public record Grid(int group, int side, List<Long> bytes) {}
}
