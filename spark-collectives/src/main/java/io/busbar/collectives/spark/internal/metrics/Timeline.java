package io.busbar.collectives.spark.internal.metrics;

import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.plugin.internal.ExecutorRuntime;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.apache.spark.TaskContext;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One task's calls as events of Chrome's trace format, which it sends to the driver in batches. */
final class Timeline {
  private static final Logger LOG = LoggerFactory.getLogger(Timeline.class);
  private static final int BATCH_CHARS = 256 << 10;

  private final ExecutorRuntime runtime;

  /** A viewer shows a stage as a process, and a rank as its thread. */
  private final String place;

  private final long epochMinusClockNanos =
      ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now()) - System.nanoTime();
  private final StringBuilder events = new StringBuilder();
  private boolean ended;

  private Timeline(ExecutorRuntime runtime, TaskContext task) {
    this.runtime = runtime;
    place = "\"pid\":" + task.stageId() + ",\"tid\":" + task.partitionId();
    for (String[] name : new String[][] {{"process", "stage"}, {"thread", "rank"}}) {
      events.append(
          ",\n{\"ph\":\"M\",\"name\":\""
              + name[0]
              + "_name\","
              + place
              + ",\"args\":{\"name\":\""
              + name[1]
              + "\"}}");
    }
  }

  static @Nullable Timeline ifWanted(ExecutorRuntime runtime, TaskContext task) {
    if (CollectiveSettings.TIMELINE.in(runtime.settings().conf()).isEmpty()) {
      return null;
    }
    var timeline = new Timeline(runtime, task);
    task.addTaskCompletionListener((TaskCompletionListener) context -> timeline.flush());
    return timeline;
  }

  synchronized void add(CollectiveCall call, long bytes, long startNanos, long endNanos) {
    if (ended) {
      return;
    }
    events.append(
        ",\n{\"ph\":\"X\",\"name\":\""
            + call.operation()
            + "\","
            + place
            + ",\"ts\":"
            + (startNanos + epochMinusClockNanos) / 1000
            + ",\"dur\":"
            + (endNanos - startNanos) / 1e3
            + ",\"args\":{\"call\":"
            + call.number()
            + ",\"bytes\":"
            + bytes
            + "}}");
    if (events.length() >= BATCH_CHARS) {
      flush();
    }
  }

  private synchronized void flush() {
    try {
      ended = ended || !runtime.ask(new TimelineFile.Append(events.toString()));
    } catch (IOException e) {
      ended = true;
      LOG.warn("This rank's timeline ends here: {}", e.getMessage());
    }
    events.setLength(0);
    events.trimToSize();
  }
}
