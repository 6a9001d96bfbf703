package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.rank.CachedInput;
import io.busbar.ml.internal.rank.Trainer;
import io.busbar.ml.internal.stage.FitStage;
import io.busbar.ml.internal.stage.FitStage.StageUnavailable;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Settings;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.api.java.JavaSparkContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs a {@link Solver} on rank 0 of a fit's stage. If no such stage can run, it runs the solver on
 * the driver, with a Spark job for each pass.
 */
public final class SolverRunner {
  private static final Logger LOG = LoggerFactory.getLogger(SolverRunner.class);

  private SolverRunner() {}

  /** Returns the solver's result. {@code name} is the estimator's uid. */
  @SuppressWarnings("unchecked")
  public static <R extends Serializable> R run(
      String name, int maxRanks, CachedInput input, Solver<R> solver) {
    var spark = JavaSparkContext.fromSparkContext(input.blocks().context());
    FitStage stage =
        Trainer.stageOf(
            name, maxRanks, List.of(input), new SolverProgram(solver, input.blocks().id()));
    try {
      if (!spark.isLocal() && solver.stateBytes() > (long) spark.sc().executorMemory() << 19) {
        throw new StageUnavailable("its state would take over half of an executor's heap");
      }
      return (R) stage.run();
    } catch (StageUnavailable e) {
      BusbarDriverPlugin.fallbacksOf(spark.sc())
          .warn(
              LOG,
              name
                  + " trains with a Spark job for each step, which is slower: "
                  + e.getMessage()
                  + ".");
      boolean hasPlugin = new Settings(spark.getConf()).hasPlugin();
      return solver.run(
          new JobTrainingData(input.blocks(), hasPlugin, (IterationState) stage.resumed()));
    }
  }
}
