package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.ml.internal.data.Part;
import io.busbar.ml.internal.device.Accelerator;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.Residents;
import java.io.Serializable;
import java.util.List;

/**
 * Runs a solver on rank 0, whose orders the others follow.
 *
 * @param rdd the id of its blocks
 */
record SolverProgram(Solver<?> solver, int rdd) implements Program<Serializable> {
  @Override
  public Serializable run(Rank rank) {
    boolean hasGpu = Accelerator.gpuOfTask() != null;
    List<Part> parts = rank.inputs().get(0);
    try (DeviceRows device = new DeviceRows(rank.gpu(), parts, Residents.ofExecutor(), rdd)) {
      return run(solver, rank, new LocalRows(parts, device, rank.shelf()), hasGpu);
    }
  }

  static Serializable run(Solver<?> solver, Rank rank, LocalRows rows, boolean hasGpu) {
    FitTask task = new FitTask(rank.comm(), rows, rank.executors(), hasGpu);
    if (rank.comm().rank() > 0) {
      task.follow();
      return true;
    }
    Serializable result;
    try {
      result = solver.run(new DataByCollectives(task, rank));
    } catch (LeftToMllib | Paused | LinkageError reason) {
      if (task.isInAnOrder()) {
        throw new IllegalStateException(reason);
      }
      result = reason; // These are no failures of the stage.
    }
    task.dismiss();
    return result;
  }
}
