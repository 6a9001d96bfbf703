package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.spark.CollectiveFunction;
import io.busbar.ml.internal.data.LeftToMllib;
import io.busbar.ml.internal.device.Accelerator;
import io.busbar.ml.internal.loop.Attempt;
import io.busbar.ml.internal.loop.AttemptInfo;
import io.busbar.ml.internal.loop.Bytes;
import io.busbar.ml.internal.loop.Checkpoints;
import io.busbar.ml.internal.loop.Paused;
import io.busbar.ml.internal.loop.Shelf;
import io.busbar.ml.internal.loop.TaskSpace;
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
 * The ranks of ALS, between the shuffle of its ratings and that of its factors. The second has a
 * partition for each of MLlib's blocks of users, then those of items, and then one for the outcome.
 * A chunk of factors has ids, each followed by its factor's bits.
 */
final class AlsStage implements CollectiveFunction<int[], Tuple2<Integer, Object>> {
  private static final long serialVersionUID = 1;
  private static final int CHUNK_FLOATS = 256 << 10;

  private final Rules rules;
  private final long ratings;
  private volatile @Nullable AttemptInfo attempt;

  AlsStage(Rules rules, long ratings, AttemptInfo attempt) {
    this.rules = rules;
    this.ratings = ratings;
    this.attempt = attempt;
  }

  static int outcomePartition(Rules rules) {
    return rules.userBlocks() + rules.itemBlocks();
  }

  /** From now on it runs only to restore factors that Spark has lost, and no fit waits for it. */
  void outliveAttempt() {
    attempt = null;
  }

  @Override
  public Iterator<Tuple2<Integer, Object>> call(Communicator comm, Iterator<int[]> chunks) {
    AttemptInfo waiting = attempt;
    if (comm.rank() == 0 && waiting != null) {
      Attempt.report(waiting.id(), null);
    }
    try (Shelf shelf = new Shelf(new TaskSpace(comm));
        Accelerator gpu = Accelerator.ofTask()) {
      Checkpoints checkpoints = waiting == null ? Checkpoints.NONE : waiting.checkpoints();
      List<Side> sides = Alternation.run(comm, shelf, gpu, checkpoints, rules, ratings, chunks);
      return IteratorUtils.chainedIterator(
          List.<Iterator<? extends Tuple2<Integer, Object>>>of(
              chunksOf(sides.get(Routing.USERS), 0, rules.userBlocks()),
              chunksOf(sides.get(Routing.ITEMS), rules.userBlocks(), rules.itemBlocks()),
              outcome(comm, true)));
    } catch (Paused pause) {
      return outcome(comm, pause);
    } catch (LeftToMllib reason) {
      if (waiting == null) {
        throw new IllegalStateException(
            "ALS cannot restore its lost factors. Fit it again.", reason);
      }
      return outcome(comm, reason);
    }
  }

  private Iterator<Tuple2<Integer, Object>> outcome(Communicator comm, Serializable outcome) {
    return Stream.of(new Tuple2<Integer, Object>(outcomePartition(rules), Bytes.of(outcome)))
        .limit(comm.rank() == 0 ? 1 : 0)
        .iterator();
  }

  private Iterator<Tuple2<Integer, Object>> chunksOf(Side side, int firstPartition, int blocks) {
    long[] byBlock = new long[side.ids.length];
    Arrays.setAll(byBlock, place -> (long) Math.floorMod(side.ids[place], blocks) << 32 | place);
    Arrays.sort(byBlock);
    int most = Math.max(1, CHUNK_FLOATS / rules.length());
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
                        rules.length())))
        .iterator();
  }
}
