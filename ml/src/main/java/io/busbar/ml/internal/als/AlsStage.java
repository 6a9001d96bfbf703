package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.spark.CollectiveFunction;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.TaskSpillSpace;
import io.busbar.ml.internal.stage.Checkpoints;
import io.busbar.ml.internal.stage.FitAttempt;
import io.busbar.ml.internal.stage.FitAttemptInfo;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.JavaSerialization;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.collections4.IteratorUtils;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The barrier stage of ALS, between the shuffle of the ratings and that of the factors. The second
 * shuffle has a partition for each of MLlib's user blocks, then for each item block, and then one
 * for the stage's outcome. A chunk of factors is an {@code int[]} of ids, each followed by its
 * factor's float bits.
 */
final class AlsStage implements CollectiveFunction<int[], Tuple2<Integer, Object>> {
  private static final long serialVersionUID = 1;
  private static final int CHUNK_FLOATS = 256 << 10;

  private final AlsConfig config;
  private final long ratings;
  private volatile @Nullable FitAttemptInfo attempt;

  AlsStage(AlsConfig config, long ratings, FitAttemptInfo attempt) {
    this.config = config;
    this.ratings = ratings;
    this.attempt = attempt;
  }

  static int outcomePartition(AlsConfig config) {
    return config.userBlocks() + config.itemBlocks();
  }

  /**
   * Called when the fit has ended. From then on the stage runs only to recompute factors that Spark
   * has lost, and reports to no attempt.
   */
  void detachFromAttempt() {
    attempt = null;
  }

  @Override
  public Iterator<Tuple2<Integer, Object>> call(Communicator comm, Iterator<int[]> chunks) {
    FitAttemptInfo waiting = attempt;
    if (comm.rank() == 0 && waiting != null) {
      FitAttempt.report(waiting.id(), null);
    }
    try (SpillableStore store = new SpillableStore(new TaskSpillSpace(comm));
        TaskGpu gpu = TaskGpu.ofTask()) {
      Checkpoints checkpoints = waiting == null ? Checkpoints.NONE : waiting.checkpoints();
      List<FactorSide> sides = AlsRank.run(comm, store, gpu, checkpoints, config, ratings, chunks);
      return IteratorUtils.chainedIterator(
          List.<Iterator<? extends Tuple2<Integer, Object>>>of(
              chunksOf(sides.get(RatingsRouter.USERS), 0, config.userBlocks()),
              chunksOf(sides.get(RatingsRouter.ITEMS), config.userBlocks(), config.itemBlocks()),
              outcome(comm, true)));
    } catch (FitPaused pause) {
      return outcome(comm, pause);
    } catch (FallbackToMllib reason) {
      if (waiting == null) {
        throw new IllegalStateException(
            "ALS cannot restore its lost factors. Fit it again.", reason);
      }
      return outcome(comm, reason);
    }
  }

  private Iterator<Tuple2<Integer, Object>> outcome(Communicator comm, Serializable outcome) {
    return Stream.of(
            new Tuple2<Integer, Object>(outcomePartition(config), JavaSerialization.of(outcome)))
        .limit(comm.rank() == 0 ? 1 : 0)
        .iterator();
  }

  private Iterator<Tuple2<Integer, Object>> chunksOf(
      FactorSide side, int firstPartition, int blocks) {
    long[] byBlock = new long[side.ids.length];
    Arrays.setAll(byBlock, index -> (long) Math.floorMod(side.ids[index], blocks) << 32 | index);
    Arrays.sort(byBlock);
    int most = Math.max(1, CHUNK_FLOATS / config.numFactors());
    int[] starts =
        IntStream.rangeClosed(0, byBlock.length)
            .filter(
                i ->
                    i % most == 0
                        || i == byBlock.length
                        || byBlock[i] >> 32 != byBlock[i - 1] >> 32)
            .toArray();
    return IntStream.range(1, starts.length)
        .mapToObj(
            i ->
                new Tuple2<Integer, Object>(
                    firstPartition + (int) (byBlock[starts[i - 1]] >> 32),
                    side.chunkOf(
                        Arrays.stream(byBlock, starts[i - 1], starts[i])
                            .mapToInt(entry -> (int) entry)
                            .toArray(),
                        config.numFactors())))
        .iterator();
  }
}
