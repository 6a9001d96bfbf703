package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.ml.internal.device.TaskGpu;
import io.busbar.ml.internal.loop.Checkpoints;
import io.busbar.ml.internal.loop.FitPaused;
import io.busbar.ml.internal.loop.SpillableStore;
import io.busbar.ml.internal.loop.VariableLengthCollectives;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.util.random.XORShiftRandom;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One rank of ALS. It solves for its items and for its users in turns. */
final class AlsRank {
  private static final Logger LOG = LoggerFactory.getLogger(AlsRank.class);

  private static final int BUCKET_RATINGS = 1 << 20;

  /** The most floats that a page may have to fetch. */
  private static final int PAGE_FLOATS = 16 << 20;

  private AlsRank() {}

  /** Takes this rank's chunks of all the ratings, and returns its users and its items. */
  static List<FactorSide> run(
      Communicator comm,
      SpillableStore shelf,
      TaskGpu gpu,
      Checkpoints checkpoints,
      AlsConfig rules,
      long ratings,
      Iterator<int[]> chunks) {
    int length = rules.length();
    List<FactorSide> sides = sort(shelf, ratings / comm.size(), length, chunks);
    FactorSide users = sides.get(RatingsRouter.USERS);
    FactorSide items = sides.get(RatingsRouter.ITEMS);
    long floats = ((long) users.ids.length + items.ids.length) * length;
    VariableLengthCollectives.leaveToMllibUnless(
        comm,
        floats < Integer.MAX_VALUE && floats * Float.BYTES <= shelf.spare(),
        "a task's share of the factors does not fit in its memory");
    shelf.setAside(floats * Float.BYTES);
    sides.forEach(side -> side.factors = new float[side.ids.length * length]);

    var seeds = new XORShiftRandom(rules.seed());
    int done = FactorCheckpoint.load(comm, checkpoints, users, length);
    if (done == 0) {
      InitialFactors.draw(comm, users, length, rules.userBlocks(), seeds.nextLong());
    }
    if (rules.steps() == 0) {
      InitialFactors.draw(comm, items, length, rules.itemBlocks(), seeds.nextLong());
    }
    var ofItems = new FactorExchange(comm, shelf, items, length);
    var ofUsers = new FactorExchange(comm, shelf, users, length);
    ofItems.link(users, shelf);
    ofUsers.link(items, shelf);
    if (comm.rank() == 0) {
      LOG.info("Users' factors are {}, and items' are {}.", how(ofUsers), how(ofItems));
    }

    var half = new HalfStep(comm, gpu, rules);
    for (int step = done; step < rules.steps(); step++) {
      if (step > done && checkpoints.isDueOnAll(comm)) {
        FactorCheckpoint.save(comm, checkpoints, users, length, step);
        throw new FitPaused();
      }
      half.solve(items, users, ofUsers);
      half.solve(users, items, ofItems);
    }
    return sides;
  }

  private static String how(FactorExchange supply) {
    return supply.gathers() ? "gathered" : "fetched";
  }

  private static List<FactorSide> sort(
      SpillableStore shelf, long expected, int length, Iterator<int[]> chunks) {
    int pageRatings =
        (int) Math.max(1, Math.min(PAGE_FLOATS, shelf.spare() / 4 / Float.BYTES) / length);
    List<RatingsSorter> sorters =
        List.of(
            new RatingsSorter(shelf, expected, BUCKET_RATINGS, pageRatings),
            new RatingsSorter(shelf, expected, BUCKET_RATINGS, pageRatings));
    chunks.forEachRemaining(chunk -> sorters.get(chunk[0]).add(chunk, 1));
    return sorters.stream().map(RatingsSorter::finish).toList();
  }
}
