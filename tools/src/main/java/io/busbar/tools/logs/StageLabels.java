package io.busbar.tools.logs;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names stages as their user would: by query or job description, and call site. */
final class StageLabels {
  private static final int MAX_LENGTH = 70;

  /** What Spark takes for the caller when that is Python, or one of its own threads. */
  private static final Pattern NO_PLACE =
      Pattern.compile(
          " at (<unknown>|\\w*(AccessorImpl|HandleAccessor|FutureTask|CompletableFuture)\\.java):\\d+$");

  /** A long call site starts with Spark's method, and then has its caller. */
  private static final Pattern CALLER = Pattern.compile("[^\\n]*\\n[^(\\n]*\\(([^:)]+:\\d+)\\)");

  private final Map<String, String> queries = new BoundedMap<>(10_000);
  private final Map<Integer, String> stages = new BoundedMap<>(10_000);

  void onQuery(JsonObject start) {
    String id = EventLogReader.text(start, "executionId");
    String description = EventLogReader.text(start, "description");
    Matcher caller = CALLER.matcher(EventLogReader.text(start, "details"));
    String place =
        caller.lookingAt() && !description.matches("\\S+ at .+:\\d+")
            ? " at " + caller.group(1)
            : "";
    queries.put(
        id, "query " + id + ": " + cut(description) + NO_PLACE.matcher(place).replaceAll(""));
  }

  void onSubmitted(JsonObject event) {
    JsonObject info = event.getAsJsonObject("Stage Info");
    JsonObject properties =
        event.has("Properties") ? event.getAsJsonObject("Properties") : new JsonObject();
    String job = cut(EventLogReader.text(properties, "spark.job.description"));
    String own = (job.isEmpty() ? "" : job + ", ") + cut(EventLogReader.text(info, "Stage Name"));
    stages.put(
        info.get("Stage ID").getAsInt(),
        queries.getOrDefault(EventLogReader.text(properties, "spark.sql.execution.id"), own));
  }

  String of(JsonObject info) {
    return stages.getOrDefault(
        info.get("Stage ID").getAsInt(), cut(EventLogReader.text(info, "Stage Name")));
  }

  /** Of a Python file's path, it keeps the name. A UUID would differ from run to run. */
  private static String cut(String text) {
    String line =
        NO_PLACE
            .matcher(text)
            .replaceAll("")
            .replaceFirst("^(\\S+ at )/.*/", "$1")
            .replaceAll("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}", "...")
            .strip()
            .replaceAll("\\s+", " ");
    return line.length() <= MAX_LENGTH ? line : line.substring(0, MAX_LENGTH - 3) + "...";
  }
}
