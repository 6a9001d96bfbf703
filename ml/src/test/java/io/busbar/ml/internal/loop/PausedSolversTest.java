package io.busbar.ml.internal.loop;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.busbar.collectives.internal.communicator.InProcessRanks;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.RowBlock;
import io.busbar.ml.internal.device.DevicePartitionCache;
import io.busbar.ml.internal.device.DeviceRows;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.pass.Loss;
import io.busbar.ml.internal.rank.RankContext;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.TestSpillSpace;
import io.busbar.ml.internal.solver.Coefficients;
import io.busbar.ml.internal.solver.HuberSolver;
import io.busbar.ml.internal.solver.LogisticSolver;
import io.busbar.ml.internal.solver.Regularization;
import io.busbar.ml.internal.solver.StoppingCriteria;
import io.busbar.ml.internal.stage.Checkpoints;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.TestCheckpoints;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * An optimizer that pauses after every step, and resumes on a different number of ranks, takes the
 * same steps.
 */
class PausedSolversTest {
  private static final int PARTS = 3;
  private static final int ROWS = 20;
  private static final int STEPS = 14;

  @TempDir Path folder;

  @ParameterizedTest
  @CsvSource({"L-BFGS, 30", "L-BFGS, 20000", "OWL-QN, 30", "L-BFGS-B, 30"})
  void theModelIsTheSame(String method, int width) throws Exception {
    long[] rows = LongStream.generate(() -> ROWS).limit(PARTS).toArray();
    long[] values = LongStream.of(rows).map(count -> count * width).toArray();
    double half = PARTS * ROWS / 2.0;
    var inputSummary =
        new InputSummary(width, rows, values, 2 * half, new double[] {half, half}, true, false, 1);
    var stopping = new StoppingCriteria(STEPS, 0);
    var regularization = new Regularization(0.01, method.equals("OWL-QN") ? 0.5 : 0, true);
    Solver<Coefficients> solver =
        method.equals("L-BFGS-B")
            ? new HuberSolver(inputSummary, 1.35, true, regularization, stopping)
            : new LogisticSolver(
                inputSummary, Loss.LOGISTIC, 1, true, regularization, stopping, List.of(), null);

    Coefficients expected = run(solver, inputSummary, 2, Checkpoints.NONE);
    var checkpoints = new TestCheckpoints();
    Coefficients found =
        checkpoints.runToTheEnd(
            pauses -> () -> run(solver, inputSummary, 1 + pauses % PARTS, checkpoints));

    assertThat(checkpoints.pauses).as("more than the optimizer remembers").isGreaterThan(10);
    assertThat(found.history()).containsExactly(expected.history(), within(1e-8));
    assertThat(found.weights()).containsExactly(expected.weights(), within(1e-6));
  }

  private Coefficients run(
      Solver<Coefficients> solver, InputSummary inputSummary, int ranks, Checkpoints checkpoints)
      throws Exception {
    List<Object> results =
        InProcessRanks.run(
            ranks,
            null,
            comm -> {
              List<BlockPartition> parts =
                  IntStream.range(0, PARTS)
                      .filter(part -> part % ranks == comm.rank())
                      .mapToObj(
                          part ->
                              new BlockPartition(part, List.of(block(part, inputSummary.width()))))
                      .toList();
              try (SpillableStore store =
                      new SpillableStore(new TestSpillSpace(Long.MAX_VALUE, folder));
                  TaskGpu none = new TaskGpu(null, null);
                  DeviceRows device =
                      new DeviceRows(none, parts, new DevicePartitionCache(id -> true), 0)) {
                int[] executors = IntStream.range(0, ranks).toArray();
                var rank =
                    new RankContext(
                        comm,
                        executors,
                        List.of(inputSummary),
                        List.of(parts),
                        store,
                        none,
                        null,
                        state -> {},
                        checkpoints);
                Object result =
                    SolverProgram.run(solver, rank, new LocalRows(parts, device, store), false);
                return result instanceof FitPaused ? false : result;
              }
            });
    return results.get(0) instanceof Coefficients model ? model : null;
  }

  private static RowBlock block(int part, int width) {
    double[] labels = IntStream.range(0, ROWS).mapToDouble(row -> row % 2).toArray();
    double[] features = new Random(part).doubles((long) ROWS * width).toArray();
    return new RowBlock(width, labels, new double[0], new int[0], new int[0], features);
  }
}
