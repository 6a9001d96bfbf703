package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.planner.compat.UnaryExec;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.UnknownPartitioning;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/** Joins adjacent partitions of its child into one task, which computes them one after another. */
public final class PartitionAtATimeExec extends UnaryExec {
  private static final long serialVersionUID = 1;

  /**
   * The tasks that adaptive execution has chosen.
   *
   * @param firstSteps the first of the child's partitions for each task, and then their number
   */
  public record Tasks(List<Integer> firstSteps, Partitioning partitioning)
      implements Serializable {}

  private final Tasks tasks;

  public PartitionAtATimeExec(Tasks tasks, SparkPlan child) {
    super(child);
    this.tasks = tasks;
  }

  @Override
  public String nodeName() {
    return "BusbarPartitionAtATime";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(tasks, child());
  }

  @Override
  protected List<Object> explainArguments() {
    int count = tasks.firstSteps.size() - 1;
    return List.of(tasks.firstSteps.get(count) + " steps in " + count + " tasks");
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new PartitionAtATimeExec(tasks, child);
  }

  /** The ids in the partitioning would keep Spark from reusing an equal stage. */
  @Override
  public SparkPlan doCanonicalize() {
    return new PartitionAtATimeExec(
        new Tasks(tasks.firstSteps, new UnknownPartitioning(0)),
        (SparkPlan) child().canonicalized());
  }

  @Override
  public Partitioning outputPartitioning() {
    return tasks.partitioning;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return new Concatenated(
        child().execute(), tasks.firstSteps.stream().mapToInt(first -> first).toArray());
  }

  private record Steps(int index, Partition[] steps) implements Partition {}

  private static final class OnSteps extends org.apache.spark.NarrowDependency<InternalRow> {
    private static final long serialVersionUID = 1;
    private final int[] firstSteps;

    OnSteps(RDD<InternalRow> steps, int[] firstSteps) {
      super(steps);
      this.firstSteps = firstSteps;
    }

    @Override
    public Seq<Object> getParents(int task) {
      return seq(IntStream.range(firstSteps[task], firstSteps[task + 1]).boxed().toList());
    }
  }

  private static final class Concatenated extends RDD<InternalRow> {
    private static final long serialVersionUID = 1;
    private final int[] firstSteps;

    Concatenated(RDD<InternalRow> steps, int[] firstSteps) {
      super(
          steps.context(),
          seq(List.of(new OnSteps(steps, firstSteps))),
          classTag(InternalRow.class));
      this.firstSteps = firstSteps;
    }

    @Override
    public Partition[] getPartitions() {
      Partition[] steps = steps().partitions();
      return IntStream.range(0, firstSteps.length - 1)
          .mapToObj(
              task ->
                  new Steps(
                      task, Arrays.copyOfRange(steps, firstSteps[task], firstSteps[task + 1])))
          .toArray(Partition[]::new);
    }

    /**
     * Opening a step sends its first fetches. So the next one is opened while the current one is
     * computed.
     */
    @Override
    public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
      Partition[] steps = ((Steps) partition).steps;
      return new AbstractIterator<>() {
        private int opened;
        private Iterator<InternalRow> current = requireNonNull(open());
        private @Nullable Iterator<InternalRow> following = open();

        @Override
        public boolean hasNext() {
          while (!current.hasNext()) {
            if (following == null) {
              return false;
            }
            current = following;
            following = open();
          }
          return true;
        }

        @Override
        public InternalRow next() {
          if (!hasNext()) {
            throw new NoSuchElementException();
          }
          return current.next();
        }

        private @Nullable Iterator<InternalRow> open() {
          return opened == steps.length ? null : steps().iterator(steps[opened++], task);
        }
      };
    }

    private RDD<InternalRow> steps() {
      return firstParent(classTag(InternalRow.class));
    }
  }
}
