package io.busbar.sql.internal.planner.partition;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;
import static java.util.Objects.requireNonNull;

import io.busbar.sql.internal.planner.compat.UnaryExec;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.plans.physical.Partitioning;
import org.apache.spark.sql.catalyst.plans.physical.RangePartitioning;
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
   * The tasks, and their steps.
   *
   * @param firstSteps the first of the child's partitions for each task, and then their number
   * @param opensAhead whether a step is opened, which sends its first fetches, while the one before
   *     it is computed. A sort-merge join does not allow that: at its end it frees the latest
   *     sorters.
   */
  public record Tasks(List<Integer> firstSteps, Partitioning partitioning, boolean opensAhead)
      implements Serializable {}

  private final Tasks tasks;

  public PartitionAtATimeExec(Tasks tasks, SparkPlan child) {
    super(child);
    this.tasks = tasks;
  }

  /** Returns a part of a stage with other tasks, each of which reads some ranges in turn. */
  static SparkPlan of(SparkPlan node, List<List<PartitionRange>> tasks, boolean opensAhead) {
    List<Integer> firstSteps = new ArrayList<>(List.of(0));
    tasks.forEach(task -> firstSteps.add(firstSteps.get(firstSteps.size() - 1) + task.size()));
    Partitioning partitioning =
        node.outputPartitioning().numPartitions() == tasks.size()
            ? node.outputPartitioning()
            : new UnknownPartitioning(tasks.size());
    return new PartitionAtATimeExec(
        new Tasks(firstSteps, partitioning, opensAhead),
        ShuffleRead.reading(node, tasks.stream().flatMap(List::stream).toList()));
  }

  /** Returns a read whose tasks each take some of its partitions, strictly one after another. */
  public static SparkPlan inOrder(SparkPlan read, List<Integer> firstSteps) {
    return new PartitionAtATimeExec(
        new Tasks(firstSteps, new UnknownPartitioning(firstSteps.size() - 1), true), read);
  }

  /** Only the partitions of a range shuffle continue each other's order. */
  @Override
  public Seq<SortOrder> outputOrdering() {
    return child().outputPartitioning() instanceof RangePartitioning
        ? child().outputOrdering()
        : seq(List.of());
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
        new Tasks(tasks.firstSteps, new UnknownPartitioning(0), tasks.opensAhead),
        (SparkPlan) child().canonicalized());
  }

  @Override
  public Partitioning outputPartitioning() {
    return tasks.partitioning;
  }

  @Override
  public RDD<InternalRow> doExecute() {
    return new Concatenated(
        child().execute(),
        tasks.firstSteps.stream().mapToInt(first -> first).toArray(),
        tasks.opensAhead);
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

    private final boolean opensAhead;

    Concatenated(RDD<InternalRow> steps, int[] firstSteps, boolean opensAhead) {
      super(
          steps.context(),
          seq(List.of(new OnSteps(steps, firstSteps))),
          classTag(InternalRow.class));
      this.firstSteps = firstSteps;
      this.opensAhead = opensAhead;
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

    @Override
    public Iterator<InternalRow> compute(Partition partition, TaskContext task) {
      Partition[] steps = ((Steps) partition).steps;
      return new AbstractIterator<>() {
        private int opened;
        private Iterator<InternalRow> current = requireNonNull(open());
        private @Nullable Iterator<InternalRow> following = opensAhead ? open() : null;

        @Override
        public boolean hasNext() {
          while (!current.hasNext()) {
            Iterator<InternalRow> step = opensAhead ? following : open();
            if (step == null) {
              return false;
            }
            current = step;
            following = opensAhead ? open() : null;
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
