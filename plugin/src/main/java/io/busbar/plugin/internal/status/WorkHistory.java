package io.busbar.plugin.internal.status;

import io.busbar.plugin.internal.compat.SqlEvents;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;
import org.apache.commons.lang3.StringUtils;
import org.apache.spark.scheduler.SparkListenerEvent;

/** Accumulates the events behind {@link Work} in bounded memory. */
final class WorkHistory {
  private static final int MAX_ENTRIES = 200;
  private static final int MAX_NOTES = 40;
  private static final int MAX_DESCRIPTION_LENGTH = 200;

  private final TreeMap<Long, String> descriptions = new TreeMap<>();
  private final TreeMap<Long, Set<String>> notes = new TreeMap<>();
  private final TreeMap<Long, FitStatus> fits = new TreeMap<>();

  /** Ignores the events of other kinds. */
  void add(SparkListenerEvent event) {
    if (event instanceof QueryNote note) {
      Set<String> known = notes.computeIfAbsent(note.query(), query -> new LinkedHashSet<>());
      known.add(known.size() < MAX_NOTES ? note.text() : "The driver's log has more.");
    } else if (event instanceof FitStatus fit) {
      fits.merge(fit.id(), fit, (known, other) -> other.millis() < known.millis() ? known : other);
    } else {
      SqlEvents.startedBy(event)
          .ifPresent(
              query ->
                  descriptions.put(
                      query.getKey(),
                      StringUtils.abbreviate(query.getValue(), MAX_DESCRIPTION_LENGTH)));
    }
    if (notes.size() > MAX_ENTRIES) {
      descriptions.remove(notes.pollFirstEntry().getKey());
    }
    if (descriptions.size() > 10 * MAX_ENTRIES) {
      descriptions.pollFirstEntry();
    }
    if (fits.size() > MAX_ENTRIES) {
      fits.pollFirstEntry();
    }
  }

  Work all() {
    return new Work(
        notes.descendingMap().entrySet().stream()
            .map(
                query ->
                    new Work.Query(
                        query.getKey(),
                        descriptions.getOrDefault(query.getKey(), ""),
                        List.copyOf(query.getValue())))
            .toList(),
        List.copyOf(fits.descendingMap().values()));
  }
}
