package io.busbar.ml.internal.rank;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.collectives.spark.CollectiveFunction;
import io.busbar.collectives.spark.internal.stage.RankOutput;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.stage.FitAttempt;
import io.busbar.ml.internal.stage.FitAttemptInfo;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.FitStage;
import io.busbar.ml.internal.stage.FitStage.StageUnavailable;
import io.busbar.ml.internal.stage.JavaSerialization;
import io.busbar.ml.internal.stage.ProgressReporter;
import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;

/** Runs a {@link RankProgram} on cached input blocks, in a {@link FitStage}. */
public final class Trainer implements FitStage.Launcher {

  private final RankProgram<?> program;
  private final JavaSparkContext spark;
  private List<CachedInput> inputs;

  private Trainer(List<CachedInput> inputs, RankProgram<?> program) {
    this.inputs = inputs;
    this.program = program;
    spark = JavaSparkContext.fromSparkContext(inputs.get(0).blocks().context());
  }

  /** Returns rank 0's result. Throws {@link FallbackToMllib} if no stage can run. */
  @SuppressWarnings("unchecked")
  public static <R extends Serializable> R run(
      String name, int maxRanks, List<CachedInput> inputs, RankProgram<R> program) {
    try {
      return (R) stageOf(name, maxRanks, inputs, program).run();
    } catch (StageUnavailable e) {
      throw new FallbackToMllib(String.valueOf(e.getMessage()));
    }
  }

  /** Returns the stage that runs a program on these inputs. It has not started yet. */
  public static FitStage stageOf(
      String name, int maxRanks, List<CachedInput> inputs, RankProgram<?> program) {
    var trainer = new Trainer(inputs, program);
    return new FitStage(name, trainer.spark, maxRanks, trainer);
  }

  @Override
  public int maxUsefulRanks() {
    return (int) LongStream.of(inputs.get(0).inputSummary().rows()).filter(n -> n > 0).count();
  }

  @Override
  public JavaFutureAction<List<byte[]>> start(int ranks, FitAttemptInfo attempt) {
    List<CachedBlocks> cached = inputs.stream().map(CachedInput::forRanks).toList();
    return RankOutput.inTheRanksStage(
            BarrierCollectives.mapPartitions(
                spark.parallelize(List.of(), ranks), new Stage(attempt, cached, program)))
        .collectAsync();
  }

  @Override
  public void recover() {
    inputs =
        inputs.stream().map(input -> CachedInput.of(input.blocks(), input.labelKind())).toList();
  }

  private record Stage(FitAttemptInfo attempt, List<CachedBlocks> inputs, RankProgram<?> program)
      implements CollectiveFunction<Object, byte[]> {
    @Override
    public Iterator<byte[]> call(Communicator comm, Iterator<Object> none) {
      boolean isRankZero = comm.rank() == 0;
      if (isRankZero) {
        FitAttempt.report(attempt.id(), null);
      }
      int[] executors = CachedBlocks.executorsOf(comm);
      int[] placements = CachedBlocks.placementsOf(comm, executors);
      Serializable result;
      try (SpillableStore store = new SpillableStore(new TaskSpillSpace(comm, executors));
          TaskGpu gpu = TaskGpu.ofTask()) {
        result =
            program.run(
                new RankContext(
                    comm,
                    executors,
                    inputs.stream().map(CachedBlocks::inputSummary).toList(),
                    inputs.stream().map(input -> input.assignAndFetch(comm, placements)).toList(),
                    store,
                    gpu,
                    attempt.resumed(),
                    isRankZero ? new ProgressReporter(attempt.id()) : unused -> {},
                    attempt.checkpoints()));
      } catch (FallbackToMllib | FitPaused reason) {
        result = reason;
      }
      return isRankZero
          ? List.of(JavaSerialization.of(result)).iterator()
          : Collections.emptyIterator();
    }
  }
}
