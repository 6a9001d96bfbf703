package io.busbar.plugin.internal;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Measures how much more memory this executor may use before its container is killed. Like YARN, it
 * adds up the resident set sizes of the process and its descendants, such as Python workers.
 * Without Linux's /proc, the whole limit counts as free. Thread-safe.
 */
public final class ContainerMemory {
  private static final Pattern RESIDENT = Pattern.compile("VmRSS:\\s+(\\d+) kB");
  private static final long SAMPLE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /**
   * Finding the descendants scans every process on the host. So the pause between two scans is this
   * many times as long as a scan took, up to {@link #MAX_PAUSE_NANOS}.
   */
  private static final int PAUSES_PER_SEARCH = 50;

  private static final long MAX_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

  private final long limitBytes;
  private List<Long> processes = List.of();
  private long nextSearchNanos = System.nanoTime();
  private long nextSampleNanos = nextSearchNanos;
  private long freeBytes;

  /**
   * Takes the container size that Spark requested, if any. The limit is the smaller of that and the
   * memory that the JVM sees, which is its cgroup's or its host's.
   */
  ContainerMemory(OptionalLong containerBytes) {
    long visible =
        ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    limitBytes = Math.min(visible, containerBytes.orElse(visible));
  }

  /** Returns the free memory, which is negative if the container is already over its limit. */
  public synchronized long freeBytes() {
    long now = System.nanoTime();
    if (now - nextSearchNanos >= 0) {
      ProcessHandle self = ProcessHandle.current();
      processes =
          Stream.concat(Stream.of(self), self.descendants()).map(ProcessHandle::pid).toList();
      long pause = PAUSES_PER_SEARCH * (System.nanoTime() - now);
      nextSearchNanos = now + Math.max(SAMPLE_NANOS, Math.min(MAX_PAUSE_NANOS, pause));
    }
    if (now - nextSampleNanos >= 0) {
      freeBytes = limitBytes - processes.stream().mapToLong(ContainerMemory::residentBytes).sum();
      nextSampleNanos = now + SAMPLE_NANOS;
    }
    return freeBytes;
  }

  private static long residentBytes(long process) {
    try {
      Path status = Path.of("/proc", String.valueOf(process), "status");
      Matcher resident = RESIDENT.matcher(Files.readString(status, StandardCharsets.ISO_8859_1));
      return resident.find() ? Long.parseLong(resident.group(1)) << 10 : 0;
    } catch (IOException hasEnded) {
      return 0;
    }
  }
}
