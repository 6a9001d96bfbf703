package io.busbar.tools;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What Spark's event logs say of a run, over all the applications that it has started.
 *
 * @param seconds from the start of each application to its end
 * @param busbarBytes what Busbar's shuffle has carried, by its executors' last reports
 */
record EventLog(double seconds, long busbarBytes, List<Stage> stages) {
  /**
   * One attempt of a stage.
   *
   * @param shuffleSeconds the time that its tasks spent writing shuffle data and waiting for
   *     fetches
   */
  record Stage(
      int id,
      String name,
      double seconds,
      double shuffleSeconds,
      long writtenBytes,
      long readBytes) {}

  /** Reads the uncompressed logs in a folder. */
  static EventLog read(Path folder) throws IOException {
    List<Stage> stages = new ArrayList<>();
    long millis = 0;
    long busbarBytes = 0;
    try (Stream<Path> files = Files.list(folder)) {
      for (Path file : files.filter(path -> !path.toString().endsWith(".crc")).sorted().toList()) {
        Map<String, Long> carried = new HashMap<>();
        long start = 0;
        try (BufferedReader lines = Files.newBufferedReader(file)) {
          for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            if (line.startsWith("{\"Event\":\"SparkListenerStageCompleted\"")) {
              stageOf(parse(line).getAsJsonObject("Stage Info")).ifPresent(stages::add);
            } else if (line.startsWith("{\"Event\":\"SparkListenerApplicationStart\"")) {
              start = parse(line).get("Timestamp").getAsLong();
            } else if (line.startsWith("{\"Event\":\"SparkListenerApplicationEnd\"")) {
              millis += parse(line).get("Timestamp").getAsLong() - start;
            } else if (line.startsWith("{\"Event\":\"io.busbar.plugin.internal.status.Report\"")) {
              JsonObject report = parse(line);
              carried.put(
                  report.get("source").getAsString(),
                  sum(report.getAsJsonObject("figures").asMap(), "bytes\\.shuffle\\..*"));
            }
          }
        }
        busbarBytes += carried.values().stream().mapToLong(bytes -> bytes).sum();
      }
    }
    if (millis == 0) {
      throw new IOException(
          "There is no whole event log in "
              + folder
              + ". The job must start Spark, and leave spark.eventLog.* alone.");
    }
    stages.sort(Comparator.comparingInt(Stage::id));
    return new EventLog(millis / 1e3, busbarBytes, stages);
  }

  private static Optional<Stage> stageOf(JsonObject info) {
    if (!info.has("Submission Time") || !info.has("Completion Time")) {
      return Optional.empty();
    }
    Map<String, JsonElement> metrics = new HashMap<>();
    for (JsonElement element : info.getAsJsonArray("Accumulables")) {
      JsonObject metric = element.getAsJsonObject();
      if (metric.has("Name") && metric.has("Value")) {
        metrics.put(metric.get("Name").getAsString(), metric.get("Value"));
      }
    }
    String shuffle = "internal\\.metrics\\.shuffle\\.";
    return Optional.of(
        new Stage(
            info.get("Stage ID").getAsInt(),
            info.get("Stage Name").getAsString(),
            (info.get("Completion Time").getAsLong() - info.get("Submission Time").getAsLong())
                / 1e3,
            sum(metrics, shuffle + "write.writeTime") / 1e9
                + sum(metrics, shuffle + "read.fetchWaitTime") / 1e3,
            sum(metrics, shuffle + "write.bytesWritten"),
            sum(metrics, shuffle + "read.(remote|local)BytesRead")));
  }

  private static long sum(Map<String, JsonElement> values, String names) {
    return values.entrySet().stream()
        .filter(entry -> entry.getKey().matches(names))
        .mapToLong(entry -> entry.getValue().getAsLong())
        .sum();
  }

  private static JsonObject parse(String line) {
    return JsonParser.parseString(line).getAsJsonObject();
  }
}
