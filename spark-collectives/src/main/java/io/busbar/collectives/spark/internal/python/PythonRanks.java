package io.busbar.collectives.spark.internal.python;

import io.busbar.collectives.spark.internal.stage.RankOutput;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.plugin.internal.Setting;
import io.busbar.plugin.internal.Settings;
import io.busbar.plugin.internal.compat.TaskProperties;
import java.io.UncheckedIOException;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.Partition;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.serializer.Serializer;
import org.jspecify.annotations.Nullable;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/**
 * Gives the Python worker of each task that can be a rank a ticket: the address and the secret with
 * which it reaches its executor. PySpark hands a task's local properties to its worker, and to
 * nobody else.
 */
public final class PythonRanks {
  private static final String TICKET = "spark.busbar.python.ticket";
  private static final String NO_TICKET = "spark.busbar.python.error";

  private PythonRanks() {}

  /** Prepares a barrier task, whose Python code may open a communicator. */
  public static void beforeTask(TaskContext task) {
    if (!(task instanceof BarrierTaskContext)) {
      return;
    }
    Setting<Boolean> enabled = Settings.ENABLED;
    if (enabled
        .parse(task.getLocalProperty(enabled.key()))
        .or(() -> enabled.in(SparkEnv.get().conf()))
        .orElse(true)) {
      giveTicket(task);
    } else {
      TaskProperties.set(
          task,
          NO_TICKET,
          "Busbar is off, by "
              + enabled.key()
              + ". Switch it on, or use busbar.collectives.map_partitions.");
    }
  }

  /**
   * Runs all partitions of a Python RDD at once. {@code busbar.collectives} calls this.
   *
   * @param serializer that of a DataFrame's rows, or null
   */
  public static <T> JavaRDD<T> together(JavaRDD<T> rdd, @Nullable Serializer serializer) {
    return RankOutput.of(
        new WithTicketRDD<>(rdd.rdd(), rdd.classTag()), rdd.classTag(), serializer);
  }

  /** A task that never uses Busbar must not fail for it, so the worker gets the reason. */
  private static void giveTicket(TaskContext task) {
    try {
      WorkerAcceptor acceptor =
          BusbarExecutorPlugin.runtime().service(WorkerAcceptor.class, WorkerAcceptor::new);
      TaskProperties.set(task, TICKET, acceptor.ticketFor(task));
    } catch (IllegalStateException | UncheckedIOException e) {
      TaskProperties.set(task, NO_TICKET, String.valueOf(e.getMessage()));
    }
  }

  private static final class WithTicketRDD<T> extends RDD<T> {
    private static final long serialVersionUID = 1;
    private final ClassTag<T> rowType;

    WithTicketRDD(RDD<T> python, ClassTag<T> rowType) {
      super(python, rowType);
      this.rowType = rowType;
    }

    @Override
    public Iterator<T> compute(Partition partition, TaskContext task) {
      giveTicket(task);
      return firstParent(rowType).iterator(partition, task);
    }

    @Override
    public Partition[] getPartitions() {
      return firstParent(rowType).partitions();
    }
  }
}
