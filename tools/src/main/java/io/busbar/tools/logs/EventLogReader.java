package io.busbar.tools.logs;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * A streaming parser of event logs. It keeps only the events that have a handler, and of those only
 * the fields in {@code FIELDS}, so long plans and environments cost no memory.
 */
final class EventLogReader {
  /** The limit on JSON's nesting. A query plan takes two levels for each operator. */
  private static final int MAX_DEPTH = 3000;

  private static final Set<String> FIELDS =
      Set.of(
          "App Name",
          "App ID",
          "Timestamp",
          "Stage Info",
          "Stage ID",
          "Stage Attempt ID",
          "Task Metrics",
          "Shuffle Read Metrics",
          "Shuffle Write Metrics",
          "Stage Name",
          "Details",
          "Submission Time",
          "Completion Time",
          "Accumulables",
          "ID",
          "Name",
          "Value",
          "Properties",
          "spark.job.description",
          "spark.sql.execution.id",
          "Spark Properties",
          "spark.dynamicAllocation.enabled",
          "spark.dynamicAllocation.executorIdleTimeout",
          "spark.shuffle.service.enabled",
          "Number of Tasks",
          "RDD Info",
          "Number of Partitions",
          "Task Type",
          "Task End Reason",
          "Reason",
          "Task Info",
          "Index",
          "Partition ID",
          "Executor ID",
          "Launch Time",
          "Finish Time",
          "executionId",
          "description",
          "details",
          "sparkPlanInfo",
          "nodeName",
          "simpleString",
          "children",
          "metrics",
          "name",
          "accumulatorId",
          "source",
          "figures");

  private EventLogReader() {}

  /**
   * Passes each event to its handler. The handlers are keyed by the event's class name without its
   * package.
   */
  static void read(InputStream log, Map<String, Consumer<JsonObject>> handlers) throws IOException {
    var in = new JsonReader(new InputStreamReader(log, StandardCharsets.UTF_8));
    // Allows a sequence of top-level values.
    in.setStrictness(Strictness.LENIENT);
    in.setNestingLimit(MAX_DEPTH);
    while (in.peek() != JsonToken.END_DOCUMENT) {
      in.beginObject();
      if (!in.nextName().equals("Event")) {
        throw new IOException("a line is no event of Spark's");
      }
      String name = in.nextString();
      Consumer<JsonObject> handler = handlers.get(name.substring(name.lastIndexOf('.') + 1));
      JsonObject event = readFields(in, handler != null);
      if (handler != null) {
        handler.accept(event);
      }
    }
  }

  static String text(JsonObject object, String field) {
    return object.get(field) == null || object.get(field).isJsonNull()
        ? ""
        : object.get(field).getAsString();
  }

  private static JsonObject readFields(JsonReader in, boolean wanted) throws IOException {
    var object = new JsonObject();
    while (in.hasNext()) {
      String field = in.nextName();
      if (wanted
          && (FIELDS.contains(field)
              || TaskMetricSums.NAMES.containsKey(field)
              || field.startsWith("bytes.shuffle."))) {
        object.add(field, value(in));
      } else {
        in.skipValue();
      }
    }
    in.endObject();
    return object;
  }

  private static JsonElement value(JsonReader in) throws IOException {
    if (in.peek() == JsonToken.BEGIN_OBJECT) {
      in.beginObject();
      return readFields(in, true);
    } else if (in.peek() != JsonToken.BEGIN_ARRAY) {
      return JsonParser.parseReader(in);
    }
    var array = new JsonArray();
    for (in.beginArray(); in.hasNext(); ) {
      array.add(value(in));
    }
    in.endArray();
    return array;
  }
}
