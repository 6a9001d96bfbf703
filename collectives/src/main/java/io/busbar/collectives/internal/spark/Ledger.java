package io.busbar.collectives.internal.spark;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.Call;
import io.busbar.collectives.internal.Observer;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.status.Measured;
import io.busbar.plugin.internal.status.Report;
import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.LongAdder;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Counts an executor's collectives by operation, and each recent rank's time in them. Thread-safe.
 */
final class Ledger implements Measured, AutoCloseable {
  private static final int RECENT_STAGES = 10;

  private record Counts(LongAdder calls, LongAdder bytes, LongAdder nanos) {}

  private final Map<Call.Operation, Counts> operations = new EnumMap<>(Call.Operation.class);
  private final int maxAccounts;
  private final ArrayDeque<Account> accounts = new ArrayDeque<>();

  private Ledger(ExecutorRuntime runtime) {
    maxAccounts = RECENT_STAGES * runtime.settings().taskSlots();
    for (Call.Operation operation : Call.Operation.values()) {
      operations.put(operation, new Counts(new LongAdder(), new LongAdder(), new LongAdder()));
    }
  }

  /** Returns the observer of a task's calls: the same for all its communicators. */
  static Observer observe(ExecutorRuntime runtime, TaskContext task) {
    return runtime.service(Ledger.class, Ledger::new).accountOf(runtime, task);
  }

  private synchronized Account accountOf(ExecutorRuntime runtime, TaskContext task) {
    for (Account account : accounts) {
      if (account.taskId == task.taskAttemptId()) {
        return account;
      }
    }
    if (accounts.size() == maxAccounts) {
      accounts.remove();
    }
    accounts.add(new Account(task, Timeline.ifWanted(runtime, task)));
    return accounts.getLast();
  }

  @Override
  public synchronized void measure(Map<String, Long> figures, List<Report.Rank> ranks) {
    operations.forEach(
        (operation, counts) -> {
          if (counts.calls.sum() > 0) {
            figures.put(Report.COLLECTIVES + operation + ".calls", counts.calls.sum());
            figures.put(Report.COLLECTIVES + operation + ".bytes", counts.bytes.sum());
            figures.put(Report.COLLECTIVES + operation + ".nanos", counts.nanos.sum());
          }
        });
    accounts.forEach(account -> ranks.add(account.rank()));
  }

  @Override
  public synchronized void close() {
    accounts.clear();
  }

  private final class Account implements Observer {
    private static final int MAX_JOB_LENGTH = 200;

    private final long taskId;
    private final Report.Rank start;
    private final @Nullable Timeline timeline;
    private int open;

    /** The ends of the calls less their starts, so that open calls count too. */
    private long nanos;

    Account(TaskContext task, @Nullable Timeline timeline) {
      this.timeline = timeline;
      taskId = task.taskAttemptId();
      String job = Objects.toString(task.getLocalProperty("spark.job.description"), "");
      start =
          new Report.Rank(
              task.stageId(),
              task.stageAttemptNumber(),
              job.substring(0, Math.min(MAX_JOB_LENGTH, job.length())),
              task.partitionId(),
              0);
    }

    @Override
    public synchronized void began(long startNanos) {
      open++;
      nanos -= startNanos;
    }

    @Override
    public void ended(Call call, long payloadBytes, long startNanos, long endNanos) {
      synchronized (this) {
        open--;
        nanos += endNanos;
      }
      Counts counts = requireNonNull(operations.get(call.operation()));
      counts.calls.increment();
      counts.bytes.add(payloadBytes);
      counts.nanos.add(endNanos - startNanos);
      if (timeline != null) {
        timeline.add(call, payloadBytes, startNanos, endNanos);
      }
    }

    synchronized Report.Rank rank() {
      return new Report.Rank(
          start.stage(),
          start.attempt(),
          start.job(),
          start.rank(),
          nanos + open * System.nanoTime());
    }
  }
}
