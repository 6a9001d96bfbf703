package io.busbar.plugin.internal.status;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;

/**
 * Holds the latest {@link Report} of each process, and the accumulated {@link Activity} and {@link
 * Work}. The history server replays an event log into this class; a running driver uses {@link
 * LiveStatusStore}. Thread-safe.
 */
public class StatusStore extends SparkListener {
  private static final int MAX_ENDED = 1000;
  private static final String EARLIER = "earlier executors";

  private final Map<String, Report> reports = new LinkedHashMap<>();
  private final Set<String> ended = new LinkedHashSet<>();
  private final ActivityHistory history = new ActivityHistory();
  private final WorkHistory work = new WorkHistory();

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    if (event instanceof Report report) {
      put(report);
    } else if (event instanceof Activity activity) {
      add(activity);
    } else {
      show(event);
    }
  }

  /** Adds an event about a query or a fit to the tab, but not to the event log. */
  public synchronized void show(SparkListenerEvent event) {
    work.add(event);
  }

  public synchronized Work work() {
    return work.all();
  }

  @Override
  public synchronized void onExecutorRemoved(SparkListenerExecutorRemoved removed) {
    String source = "executor " + removed.executorId();
    if (reports.computeIfPresent(source, (key, report) -> report.ended()) != null) {
      ended.add(source);
    }
    if (ended.size() > MAX_ENDED) {
      String oldest = ended.iterator().next();
      ended.remove(oldest);
      reports.merge(
          EARLIER,
          Report.sum(EARLIER, List.of(requireNonNull(reports.remove(oldest)))),
          (earlier, more) -> Report.sum(EARLIER, List.of(earlier, more)));
    }
  }

  synchronized void put(Report report) {
    reports.put(report.source(), ended.contains(report.source()) ? report.ended() : report);
  }

  public synchronized Activity activity() {
    return history.all();
  }

  private synchronized void add(Activity activity) {
    history.add(activity);
  }

  synchronized int liveProcesses() {
    return reports.size() - ended.size();
  }

  public synchronized List<Report> reports() {
    return List.copyOf(reports.values());
  }
}
