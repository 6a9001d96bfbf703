package io.busbar.ml.internal.loop;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.internal.spark.RankOutput;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.collectives.spark.CollectiveFunction;
import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.ml.internal.device.Accelerator;
import io.busbar.ml.internal.loop.FitStage.NoStage;
import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.Settings;
import java.io.Serializable;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.spark.api.java.JavaFutureAction;
import org.apache.spark.api.java.JavaSparkContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Trains on cached blocks, in a {@link FitStage}. */
public final class Training implements FitStage.Launcher {
  private static final Logger LOG = LoggerFactory.getLogger(Training.class);

  private final Program<?> program;
  private final JavaSparkContext spark;
  private List<CachedInput> inputs;

  private Training(List<CachedInput> inputs, Program<?> program) {
    this.inputs = inputs;
    this.program = program;
    spark = JavaSparkContext.fromSparkContext(inputs.get(0).blocks().context());
  }

  /** Leaves the fit to MLlib where no stage can run. */
  @SuppressWarnings("unchecked")
  public static <R extends Serializable> R run(
      String name, int maxRanks, List<CachedInput> inputs, Program<R> program) {
    var training = new Training(inputs, program);
    try {
      return (R) new FitStage(name, training.spark, maxRanks, training).run();
    } catch (NoStage e) {
      throw new LeftToMllib(String.valueOf(e.getMessage()));
    }
  }

  /** Runs the solver on the driver where no stage can run. */
  @SuppressWarnings("unchecked")
  public static <R extends Serializable> R run(
      String name, int maxRanks, CachedInput input, Solver<R> solver) {
    var training = new Training(List.of(input), new SolverProgram(solver, input.blocks().id()));
    JavaSparkContext spark = training.spark;
    var stage = new FitStage(name, spark, maxRanks, training);
    try {
      if (!spark.isLocal() && solver.stateBytes() > (long) spark.sc().executorMemory() << 19) {
        throw new NoStage("its state would take over half of an executor's heap");
      }
      return (R) stage.run();
    } catch (NoStage e) {
      BusbarDriverPlugin.fallbacksOf(spark.sc())
          .warn(
              LOG,
              name
                  + " trains with a Spark job for each step, which is slower: "
                  + e.getMessage()
                  + ".");
      boolean hasPlugin = new Settings(spark.getConf()).hasPlugin();
      return solver.run(new DataByJobs(input.blocks(), hasPlugin, (Trace) stage.resumed()));
    }
  }

  @Override
  public int mostRanks() {
    return (int) LongStream.of(inputs.get(0).census().rows()).filter(n -> n > 0).count();
  }

  @Override
  public JavaFutureAction<List<byte[]>> start(int ranks, AttemptInfo attempt) {
    List<CachedBlocks> cached = inputs.stream().map(CachedInput::forRanks).toList();
    return RankOutput.inTheRanksStage(
            BarrierCollectives.mapPartitions(
                spark.parallelize(List.of(), ranks), new Stage(attempt, cached, program)))
        .collectAsync();
  }

  @Override
  public void recover() {
    inputs = inputs.stream().map(input -> CachedInput.of(input.blocks(), input.target())).toList();
  }

  private record Stage(AttemptInfo attempt, List<CachedBlocks> inputs, Program<?> program)
      implements CollectiveFunction<Object, byte[]> {
    @Override
    public Iterator<byte[]> call(Communicator comm, Iterator<Object> none) {
      boolean leads = comm.rank() == 0;
      if (leads) {
        Attempt.report(attempt.id(), null);
      }
      int[] executors = CachedBlocks.executorsOf(comm);
      int[] seats = CachedBlocks.seatsOf(comm, executors);
      Serializable result;
      try (Shelf shelf = new Shelf(new TaskSpace(comm, executors));
          Accelerator gpu = Accelerator.ofTask()) {
        result =
            program.run(
                new Rank(
                    comm,
                    executors,
                    inputs.stream().map(CachedBlocks::census).toList(),
                    inputs.stream().map(input -> input.share(comm, seats)).toList(),
                    shelf,
                    gpu,
                    attempt.resumed(),
                    leads ? new Reporter(attempt.id()) : unused -> {},
                    attempt.checkpoints()));
      } catch (LeftToMllib | Paused reason) {
        result = reason;
      }
      return leads ? List.of(Bytes.of(result)).iterator() : Collections.emptyIterator();
    }
  }
}
