package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import io.busbar.ml.internal.stage.Checkpoints;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.FitStep;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.util.random.XORShiftRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The program of one rank of ALS. It alternates between solving for the items and for the users
 * that it owns.
 */
final class AlsRank {
  private static final Logger LOG = LoggerFactory.getLogger(AlsRank.class);

  private static final int BUCKET_RATINGS = 1 << 20;

  /** The most floats of factors that one page may have to fetch. */
  private static final int PAGE_FLOATS = 16 << 20;

  private AlsRank() {}

  /**
   * Trains on this rank's chunks, and returns its users and its items. {@code ratings} is the
   * number of ratings on all ranks.
   */
  static List<FactorSide> run(
      Communicator comm,
      SpillableStore store,
      TaskGpu gpu,
      Checkpoints checkpoints,
      AlsConfig config,
      long ratings,
      Iterator<int[]> chunks) {
    int numFactors = config.numFactors();
    List<FactorSide> sides = sort(store, ratings / comm.size(), numFactors, chunks);
    FactorSide users = sides.get(RatingsRouter.USERS);
    FactorSide items = sides.get(RatingsRouter.ITEMS);
    long floats = ((long) users.ids.length + items.ids.length) * numFactors;
    VariableLengthCollectives.fallBackUnless(
        comm,
        floats < Integer.MAX_VALUE && floats * Float.BYTES <= store.availableBytes(),
        "a task's share of the factors does not fit in its memory");
    store.reserveHeap(floats * Float.BYTES);
    sides.forEach(side -> side.factors = new float[side.ids.length * numFactors]);

    var seeds = new XORShiftRandom(config.seed());
    int done = FactorCheckpoint.load(comm, checkpoints, users, numFactors);
    if (done == 0) {
      InitialFactors.draw(comm, users, numFactors, config.userBlocks(), seeds.nextLong());
    }
    if (config.maxIter() == 0) {
      InitialFactors.draw(comm, items, numFactors, config.itemBlocks(), seeds.nextLong());
    }
    var itemExchange = new FactorExchange(comm, store, items, numFactors);
    var userExchange = new FactorExchange(comm, store, users, numFactors);
    itemExchange.resolveIndices(users, store);
    userExchange.resolveIndices(items, store);
    if (comm.rank() == 0) {
      LOG.info(
          "Users' factors are {}, and items' are {}.", modeOf(userExchange), modeOf(itemExchange));
    }

    var halfStep = new HalfStep(comm, gpu, config);
    for (int step = done; step < config.maxIter(); step++) {
      if (step > done && checkpoints.isDueOnAll(comm, new FitStep(step, config.maxIter()))) {
        FactorCheckpoint.save(comm, checkpoints, users, numFactors, step);
        throw new FitPaused();
      }
      halfStep.solve(items, users, userExchange);
      halfStep.solve(users, items, itemExchange);
    }
    return sides;
  }

  private static String modeOf(FactorExchange exchange) {
    return exchange.gathers() ? "gathered" : "fetched";
  }

  private static List<FactorSide> sort(
      SpillableStore store, long expected, int numFactors, Iterator<int[]> chunks) {
    int pageRatings =
        (int)
            Math.max(
                1, Math.min(PAGE_FLOATS, store.availableBytes() / 4 / Float.BYTES) / numFactors);
    List<RatingsSorter> sorters =
        List.of(
            new RatingsSorter(store, expected, BUCKET_RATINGS, pageRatings),
            new RatingsSorter(store, expected, BUCKET_RATINGS, pageRatings));
    chunks.forEachRemaining(chunk -> sorters.get(chunk[0]).add(chunk, 1));
    return sorters.stream().map(RatingsSorter::finish).toList();
  }
}
