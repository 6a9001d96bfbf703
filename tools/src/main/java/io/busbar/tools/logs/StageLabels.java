package io.busbar.tools.logs;

import com.google.gson.JsonObject;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Names stages as their user would: by query or job description, and call site. */
final class StageLabels {
  private static final int MAX_LENGTH = 70;

  /**
   * Call sites that say nothing: Spark reports these when the caller is Python, or one of its own
   * threads.
   */
  private static final Pattern USELESS_CALL_SITE =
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
    String callSite =
        caller.lookingAt() && !description.matches("\\S+ at .+:\\d+")
            ? " at " + caller.group(1)
            : "";
    queries.put(
        id,
        "query "
            + id
            + ": "
            + shorten(description)
            + USELESS_CALL_SITE.matcher(callSite).replaceAll(""));
  }

  void onSubmitted(JsonObject event) {
    JsonObject info = event.getAsJsonObject("Stage Info");
    JsonObject properties =
        event.has("Properties") ? event.getAsJsonObject("Properties") : new JsonObject();
    String job = shorten(EventLogReader.text(properties, "spark.job.description"));
    String jobLabel =
        (job.isEmpty() ? "" : job + ", ") + shorten(EventLogReader.text(info, "Stage Name"));
    stages.put(
        info.get("Stage ID").getAsInt(),
        queries.getOrDefault(EventLogReader.text(properties, "spark.sql.execution.id"), jobLabel));
  }

  String of(JsonObject info) {
    return stages.getOrDefault(
        info.get("Stage ID").getAsInt(), shorten(EventLogReader.text(info, "Stage Name")));
  }

  /**
   * Shortens a description. It drops the folder of a Python file, and UUIDs, which would differ
   * between runs.
   */
  private static String shorten(String text) {
    String line =
        USELESS_CALL_SITE
            .matcher(text)
            .replaceAll("")
            .replaceFirst("^(\\S+ at )/.*/", "$1")
            .replaceAll("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}", "...")
            .strip()
            .replaceAll("\\s+", " ");
    return line.length() <= MAX_LENGTH ? line : line.substring(0, MAX_LENGTH - 3) + "...";
  }
}
