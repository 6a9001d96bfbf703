package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.device.DevicePartitionCache;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.rank.RankProgram;
import io.busbar.ml.internal.stage.FitPaused;
import java.io.Serializable;
import java.util.List;

/**
 * Runs a {@link Solver} on rank 0, while the other ranks serve its commands.
 *
 * @param rdd the id of the RDD of input blocks
 */
record SolverProgram(Solver<?> solver, int rdd) implements RankProgram<Serializable> {
  @Override
  public Serializable run(RankContext rank) {
    boolean hasGpu = TaskGpu.gpuOfTask() != null;
    List<BlockPartition> parts = rank.inputs().get(0);
    try (DeviceRows device =
        new DeviceRows(rank.gpu(), parts, DevicePartitionCache.ofExecutor(), rdd)) {
      return run(solver, rank, new LocalRows(parts, device, rank.store()), hasGpu);
    }
  }

  static Serializable run(Solver<?> solver, RankContext rank, LocalRows rows, boolean hasGpu) {
    SolverTask task = new SolverTask(rank.comm(), rows, rank.executors(), hasGpu);
    if (rank.comm().rank() > 0) {
      task.serveCommands();
      return true;
    }
    Serializable result;
    try {
      result = solver.run(new CollectiveTrainingData(task, rank));
    } catch (FallbackToMllib | FitPaused | LinkageError reason) {
      if (task.isInCommand()) {
        throw new IllegalStateException(reason);
      }
      result = reason; // These end the fit or pause it, but do not fail the stage.
    }
    task.stopFollowers();
    return result;
  }
}
