package io.busbar.sql.internal.compare;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;

/** The driver's side of one run of {@code busbar compare}, which it answers through two files. */
public final class ComparedRun {
  /** Has a line for each result: the fields of its {@link RowsHash}, with tabs between them. */
  public static final String RESULTS = "results.tsv";

  /** Names the write before which the job was ended. */
  public static final String STOPPED = "stopped.txt";

  private static final int EXIT_STATUS = 4;
  private static final long EXIT_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(60);
  private static volatile @Nullable ComparedRun current;

  /** What becomes of the job's writes. */
  public enum Writes {
    STOP,
    HASH,
    REPEAT
  }

  private final Path folder;
  private final Writes writes;
  private final Queue<Supplier<Optional<RowsHash>>> results = new ConcurrentLinkedQueue<>();

  private ComparedRun(Path folder, Writes writes) {
    this.folder = folder;
    this.writes = writes;
  }

  static void start(Path folder, Writes writes) {
    current = new ComparedRun(folder, writes);
  }

  public static ComparedRun current() {
    return requireNonNull(current, "ComparePlugin has not started");
  }

  public Writes writes() {
    return writes;
  }

  /** The result is asked for when the application ends, and is empty unless all of it was read. */
  public void add(Supplier<Optional<RowsHash>> result) {
    results.add(result);
  }

  void saveResults() {
    append(RESULTS, results.stream().flatMap(r -> r.get().stream()).map(RowsHash::line).toList());
  }

  /** Halts, since the job could handle an exception or a stopped context by another write. */
  public void stopBefore(String write) {
    try {
      append(STOPPED, List.of(write));
      // A Python job is this process's child.
      ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
      SparkEnv.get().blockManager().diskBlockManager().stop(); // Deletes its files.
    } finally {
      Runtime.getRuntime().halt(EXIT_STATUS);
    }
  }

  /** Holds a task until its executor ends for the loss of its driver. */
  static void awaitExit() {
    long deadline = System.nanoTime() + EXIT_TIMEOUT_NANOS;
    while (deadline - System.nanoTime() > 0) {
      Thread.interrupted();
      LockSupport.parkNanos(deadline - System.nanoTime());
    }
    Runtime.getRuntime().halt(EXIT_STATUS);
  }

  private void append(String file, List<String> lines) {
    try {
      Files.write(folder.resolve(file), lines, CREATE, APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
