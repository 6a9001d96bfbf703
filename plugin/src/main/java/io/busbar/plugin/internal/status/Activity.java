package io.busbar.plugin.internal.status;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonPropertyOrder;
import java.util.List;
import java.util.Map;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.jspecify.annotations.Nullable;

/**
 * What the driver has added up. Each such event has what changed since the last. Event logs hold it
 * as JSON, under this class's name, so neither the name nor a field may change.
 */
public record Activity(List<Shuffle> shuffles, List<Sample> samples, @Nullable Grid pairs)
    implements SparkListenerEvent {
  static final Activity NONE = new Activity(List.of(), List.of(), null);

  /** The metric of the bytes that the map stage wrote. */
  public static final String WRITTEN = "written";

  /** The metric of the rows that join filters dropped in the map stage. */
  public static final String DROPPED = "dropped";

  /**
   * A shuffle's totals.
   *
   * @param stage the last that wrote it, or -1 if that is not known
   * @param metrics those named here and in {@link ShuffleMetrics}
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
   * The whole application at one moment.
   *
   * @param shuffled the bytes so far, as {@code collected} has for collectives
   * @param held the memory that the shuffle holds, of which output fills {@code stored}
   */
  public record Sample(long millis, long shuffled, long collected, long held, long stored) {
    Sample at(long otherMillis) {
      return new Sample(otherMillis, shuffled, collected, held, stored);
    }
  }

  /**
   * Shuffle bytes between executors.
   *
   * @param group how many ids share a row, and a column
   * @param bytes a row for each sender
   */
  public record Grid(int group, int side, List<Long> bytes) {}
}
