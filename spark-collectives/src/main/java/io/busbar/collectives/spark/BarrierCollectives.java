package io.busbar.collectives.spark;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.spark.internal.gang.GangMember;
import io.busbar.collectives.spark.internal.stage.RankOutput;
import io.busbar.collectives.spark.internal.stage.StageGroup;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import java.io.Serializable;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.unsafe.Platform;
import scala.collection.JavaConverters;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;
import scala.runtime.AbstractFunction1;

/**
 * Gives the tasks of a stage a {@link Communicator}. Each partition is a rank, and all run at once,
 * so the cluster needs a free slot for each.
 */
public final class BarrierCollectives {
  private BarrierCollectives() {}

  /**
   * Runs a function on every partition, in one barrier stage. Under dynamic allocation, where Spark
   * allows none, it is an ordinary stage whose tasks start, fail and are retried together.
   *
   * <p>The ranks' results are kept as a shuffle's are, so they must be serializable. Any operation
   * may follow, and later actions read them without running the function again.
   */
  public static <T, U> JavaRDD<U> mapPartitions(JavaRDD<T> rdd, CollectiveFunction<T, U> function) {
    ClassTag<U> anyType = ClassTag$.MODULE$.apply(Object.class);
    return RankOutput.of(
        rdd.rdd().mapPartitions(new Rank<>(function), false, anyType), anyType, null);
  }

  /**
   * Opens a communicator inside a barrier task, or a task of {@link #mapPartitions}. It returns
   * once every task of the stage has made this call, and the communicator is closed when the task
   * ends, at the latest.
   */
  public static Communicator open() {
    TaskContext task = TaskContext.get();
    if (task == null || !(task instanceof BarrierTaskContext || GangMember.of(task) != null)) {
      throw new IllegalStateException(
          "BarrierCollectives.open() must be called on the thread of a barrier task. Use"
              + " BarrierCollectives.mapPartitions, or rdd.barrier().mapPartitions.");
    }
    return StageGroup.open(task, BusbarExecutorPlugin.runtime());
  }

  private static final class Rank<T, U>
      extends AbstractFunction1<scala.collection.Iterator<T>, scala.collection.Iterator<U>>
      implements Serializable {
    private static final long serialVersionUID = 1;

    private final CollectiveFunction<T, U> function;

    Rank(CollectiveFunction<T, U> function) {
      this.function = function;
    }

    @Override
    @SuppressWarnings("deprecation") // The one converter that Scala 2.12 and 2.13 share.
    public scala.collection.Iterator<U> apply(scala.collection.Iterator<T> rows) {
      try {
        return JavaConverters.asScalaIterator(
            function.call(open(), JavaConverters.asJavaIterator(rows)));
      } catch (Exception e) {
        Platform.throwException(e); // Unwrapped, as Spark passes on any function's exception.
        throw new AssertionError(e);
      }
    }
  }
}
