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

/**
 * The driver's state for one run of {@code busbar compare}. It reports back to the command through
 * two files.
 */
public final class ComparedRun {

  /**
   * The file with one line for each result: the fields of its {@link RowsHash}, separated by tabs.
   */
  public static final String RESULTS = "results.tsv";

  /** The file that names the write before which the job was stopped. */
  public static final String STOPPED = "stopped.txt";

  private static final int EXIT_STATUS = 4;
  private static final long EXIT_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(60);
  private static volatile @Nullable ComparedRun current;

  /** What happens to the job's writes. */
  public enum Writes {

    /** The job stops before its first write. */
    STOP,

    /** The rows of SQL's writes are hashed and discarded. The job stops before any other write. */
    HASH,

    /** The job writes as usual, in every run. */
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

  /**
   * Registers a result. The supplier is called when the application ends, and returns nothing
   * unless the whole result was read.
   */
  public void add(Supplier<Optional<RowsHash>> result) {
    results.add(result);
  }

  void saveResults() {
    append(RESULTS, results.stream().flatMap(r -> r.get().stream()).map(RowsHash::line).toList());
  }

  /**
   * Records the write, and halts the JVM. A job could react to an exception or a stopped context
   * with another write.
   */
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

  /**
   * Blocks a task until its executor exits for the loss of its driver, and halts the JVM if that
   * takes a minute.
   */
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
