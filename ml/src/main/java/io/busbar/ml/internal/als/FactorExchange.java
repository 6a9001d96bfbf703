package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.ml.internal.loop.SpillableStore;
import io.busbar.ml.internal.loop.VariableLengthCollectives;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Brings one side's factors to the pages of the other. Where all fit on each rank, they are
 * gathered once a step. Else each page fetches its own from their owners. All ranks make the same
 * calls.
 */
final class FactorExchange {
  private static final long MAX_ARRAY = Integer.MAX_VALUE - 8;

  private final Communicator comm;
  private final FactorSide source;
  private final int length;
  private final long[] owned;
  private final boolean gathers;
  private float[] given = {};

  FactorExchange(Communicator comm, SpillableStore shelf, FactorSide source, int length) {
    this.comm = comm;
    this.source = source;
    this.length = length;
    owned = VariableLengthCollectives.countsOf(comm, source.ids.length);
    long floats = LongStream.of(owned).sum() * length;
    long most = Math.min(MAX_ARRAY, shelf.spare() / 2 / Float.BYTES);
    gathers =
        VariableLengthCollectives.onAll(
            comm, floats / length * Math.max(length, IdIndex.INTS_PER_ID) <= most);
    if (gathers) {
      shelf.setAside(floats * Float.BYTES);
    }
  }

  boolean gathers() {
    return gathers;
  }

  /** Replaces the ids in a side's pages by places. Ranks that fetch get as many pages each. */
  void link(FactorSide target, SpillableStore shelf) {
    if (gathers) {
      int[] ids = new int[VariableLengthCollectives.total(owned)];
      comm.allGather(Data.of(source.ids), Data.of(ids), owned);
      IdIndex places = IdIndex.of(ids);
      target.pages.forEach(item -> item.set(linkToAll(item.get(), target, places)));
      return;
    }
    for (long most = VariableLengthCollectives.most(comm, target.pages.size());
        target.pages.size() < most; ) {
      target.pages.add(shelf.put(RatingsPage.empty()));
    }
    target.pages.forEach(item -> item.set(link(item.get(), target)));
  }

  /** Takes note of the source's new factors. Returns whether only the GPU has got them. */
  boolean refresh(DeviceAlsSolver device) {
    if (!gathers) {
      return false;
    }
    long[] counts = floatsOf(owned);
    Data all = device.roomForFactors(VariableLengthCollectives.total(counts));
    Data mine = all == null ? null : device.ownFactors(source.factors);
    if (all != null && mine != null) {
      comm.allGather(mine, all, counts);
      return true;
    }
    given = given.length == 0 ? new float[VariableLengthCollectives.total(counts)] : given;
    comm.allGather(Data.of(source.factors), Data.of(given), counts);
    return false;
  }

  /** Returns the factors that a page's sources point into. They are valid until the next call. */
  float[] factorsFor(RatingsPage page) {
    if (gathers) {
      return given;
    }
    long[] askedCounts = VariableLengthCollectives.countsFrom(comm, page.wantedCounts());
    int[] asked = exchange(page.wanted(), page.wantedCounts(), askedCounts);
    float[] answers = new float[Math.multiplyExact(asked.length, length)];
    for (int i = 0; i < asked.length; i++) {
      System.arraycopy(source.factors, asked[i] * length, answers, i * length, length);
    }
    int floats = page.wanted().length * length;
    given = given.length < floats ? new float[floats] : given;
    comm.allToAll(
        Data.of(answers),
        floatsOf(askedCounts),
        Data.of(given).slice(0, floats),
        floatsOf(page.wantedCounts()));
    return given;
  }

  private static RatingsPage linkToAll(RatingsPage page, FactorSide target, IdIndex places) {
    int[] sources = page.sources();
    Arrays.setAll(sources, i -> FactorSide.checked(sources[i], places.find(sources[i])));
    int[] rows = IntStream.of(page.rows()).map(target::placeOf).toArray();
    return RatingsPage.of(rows, page.starts(), sources, page.ratings(), page.open());
  }

  private RatingsPage link(RatingsPage page, FactorSide target) {
    var numbering = new IdIndex();
    int[] sources = page.sources();
    Arrays.setAll(sources, i -> numbering.numberOf(sources[i]));
    int[] ids = numbering.ids();
    int[] owners = IntStream.of(ids).map(id -> RatingsRouter.owner(id, comm.size())).toArray();
    long[] counts = new long[comm.size()];
    IntStream.of(owners).forEach(owner -> counts[owner]++);
    int[] next = VariableLengthCollectives.starts(counts);
    int[] turnOf = new int[ids.length];
    int[] byOwner = new int[ids.length];
    for (int number = 0; number < ids.length; number++) {
      turnOf[number] = next[owners[number]]++;
      byOwner[turnOf[number]] = ids[number];
    }

    long[] askedCounts = VariableLengthCollectives.countsFrom(comm, counts);
    int[] asked = exchange(byOwner, counts, askedCounts);
    Arrays.setAll(asked, i -> source.placeOf(asked[i]));
    int[] places = exchange(asked, askedCounts, counts);

    Arrays.setAll(sources, i -> turnOf[sources[i]]);
    return new RatingsPage(
        IntStream.of(page.rows()).map(target::placeOf).toArray(),
        page.starts(),
        sources,
        page.ratings(),
        page.open(),
        places,
        counts);
  }

  private int[] exchange(int[] out, long[] outCounts, long[] inCounts) {
    int[] in = new int[VariableLengthCollectives.total(inCounts)];
    comm.allToAll(Data.of(out), outCounts, Data.of(in), inCounts);
    return in;
  }

  private long[] floatsOf(long[] factors) {
    return LongStream.of(factors).map(count -> count * length).toArray();
  }
}
