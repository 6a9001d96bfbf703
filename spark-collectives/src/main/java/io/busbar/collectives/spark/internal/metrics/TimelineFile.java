package io.busbar.collectives.spark.internal.metrics;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.spark.internal.config.CollectiveSettings;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.DriverRpc;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The driver's file of all ranks' {@link Timeline}s. It is a whole JSON array after each batch. */
final class TimelineFile extends SparkListener {
  private static final Logger LOG = LoggerFactory.getLogger(TimelineFile.class);

  /** About what trace viewers can open. */
  private static final long MAX_BYTES = 256 << 20;

  private final Path file;
  private long eventsEnd;
  private boolean ended;

  /** Takes events that each follow a comma. The answer is whether more are wanted. */
  record Append(String events) implements DriverRpc<Boolean> {
    @Override
    public Boolean answer(BusbarDriverPlugin driver) {
      return driver
          .service(TimelineFile.class, () -> new TimelineFile(driver.spark()))
          .append(events);
    }
  }

  private TimelineFile(SparkContext spark) {
    file =
        CollectiveSettings.TIMELINE
            .in(spark.conf())
            .orElseThrow()
            .toAbsolutePath()
            .resolve("busbar-" + spark.applicationId() + ".json");
  }

  private synchronized boolean append(String events) {
    if (ended || events.isEmpty()) {
      return !ended;
    }
    try {
      if (eventsEnd > MAX_BYTES) {
        throw new IOException("it has reached " + (MAX_BYTES >> 20) + " MiB");
      }
      Files.createDirectories(requireNonNull(file.getParent()));
      try (var out = new RandomAccessFile(file.toFile(), "rw")) {
        out.seek(eventsEnd);
        out.write(
            ((eventsEnd == 0 ? "[" + events.substring(1) : events) + "]")
                .getBytes(StandardCharsets.US_ASCII));
        eventsEnd = out.getFilePointer() - 1;
        out.setLength(eventsEnd + 1);
      }
    } catch (IOException e) {
      ended = true;
      LOG.warn(
          "Busbar adds no more to the timeline {} ({}): {}",
          file,
          CollectiveSettings.TIMELINE.key(),
          e.toString());
    }
    return !ended;
  }
}
