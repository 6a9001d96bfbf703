package io.busbar.tools.logs;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Counts the rows that are shuffled for joins, and a lower bound on those that found no match. */
final class JoinStatistics {
  private static final String OUTPUT = "number of output rows";
  private static final String SHUFFLED = "shuffle records written";
  private static final long NONE = -1;

  /**
   * The accumulator IDs of a join's row counts: its output, and the shuffle on each side.
   *
   * @param outputShowsMatches false under a limit and for an anti join, where few output rows do
   *     not mean few matches
   */
  private record Join(long output, long left, long right, boolean outputShowsMatches) {}

  private final Map<String, Set<Join>> running = new BoundedMap<>(1000);
  private final Map<Long, Long> values = new BoundedMap<>(200_000);
  long shuffledRows;
  long droppedRows;

  void onPlan(JsonObject event) {
    Set<Join> joins = new HashSet<>();
    if (event.get("sparkPlanInfo") instanceof JsonObject plan) {
      collect(plan, false, joins);
    }
    running.put(EventLogReader.text(event, "executionId"), joins);
  }

  void onStage(JsonObject info) {
    for (JsonElement element : info.getAsJsonArray("Accumulables")) {
      JsonObject metric = element.getAsJsonObject();
      String name = EventLogReader.text(metric, "Name");
      if (name.equals(OUTPUT) || name.equals(SHUFFLED)) {
        values.put(metric.get("ID").getAsLong(), StageSummary.valueOf(metric));
      }
    }
  }

  /**
   * Adds up the joins of a finished query. Each output row uses at most one row of each side, so a
   * side with more rows than the output has at least the difference without a match.
   */
  void onEnd(JsonObject event) {
    String id = EventLogReader.text(event, "executionId");
    for (Join join : running.getOrDefault(id, Set.of())) {
      for (long side : new long[] {join.left, join.right}) {
        // Removed, so that a cached or reused plan, which shows the same metrics again, counts
        // once.
        long rows = Objects.requireNonNullElse(values.remove(side), 0L);
        shuffledRows += rows;
        droppedRows +=
            join.outputShowsMatches
                ? Math.max(0, rows - values.getOrDefault(join.output, rows))
                : 0;
      }
    }
    running.remove(id);
  }

  private static void collect(JsonObject node, boolean limited, Set<Join> joins) {
    var children = node.getAsJsonArray("children");
    if (EventLogReader.text(node, "nodeName").matches("(SortMerge|ShuffledHash)Join.*")
        && children.size() == 2) {
      joins.add(
          new Join(
              metric(node, OUTPUT),
              shuffleBelow(children.get(0).getAsJsonObject()),
              shuffleBelow(children.get(1).getAsJsonObject()),
              !limited && !EventLogReader.text(node, "simpleString").contains(" LeftAnti")));
    }
    String name = EventLogReader.text(node, "nodeName");
    boolean limits = name.endsWith("Limit") || (limited && !name.endsWith("Exchange"));
    children.forEach(child -> collect(child.getAsJsonObject(), limits, joins));
  }

  private static long shuffleBelow(JsonObject node) {
    var children = node.getAsJsonArray("children");
    String name = EventLogReader.text(node, "nodeName");
    if (name.equals("Exchange")) {
      return metric(node, SHUFFLED);
    }
    return children.size() == 1 && !name.contains("Aggregate")
        ? shuffleBelow(children.get(0).getAsJsonObject())
        : NONE;
  }

  private static long metric(JsonObject node, String name) {
    return node.getAsJsonArray("metrics").asList().stream()
        .map(JsonElement::getAsJsonObject)
        .filter(metric -> EventLogReader.text(metric, "name").equals(name))
        .mapToLong(metric -> metric.get("accumulatorId").getAsLong())
        .findFirst()
        .orElse(NONE);
  }
}
