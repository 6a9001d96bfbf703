package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.plugin.internal.AssignedGpu;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.ExecutorSide;
import java.io.Serializable;
import org.apache.spark.TaskContext;

/** Runs a solver on rank 0, whose orders the others follow. */
record SolverProgram(Solver<?> solver) implements Program<Serializable> {
  @Override
  public Serializable run(Rank rank) {
    boolean hasGpu = TaskContext.get().resourcesJMap().containsKey("gpu");
    ExecutorRuntime runtime = ExecutorSide.runtime();
    AssignedGpu gpu = hasGpu ? runtime.gpu() : null;
    try (LocalRows rows =
        new LocalRows(rank.inputs().get(0), rank.censuses().get(0), gpu, runtime.fallbacks())) {
      FitTask task = new FitTask(rank.comm(), rows, rank.executors(), hasGpu);
      if (rank.comm().rank() > 0) {
        task.follow();
        return true;
      }
      Serializable result;
      try {
        result = solver.run(new DataByCollectives(task, rank));
      } catch (LeftToMllib | LinkageError reason) {
        if (task.isInAnOrder()) {
          throw new IllegalStateException(reason);
        }
        result = reason; // Another attempt would end the same way.
      }
      task.dismiss();
      return result;
    }
  }
}
