package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.ml.internal.rank.SpillableStore;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Delivers one side's factors to the ranks that solve for the other side. If all of them fit on
 * every rank, they are allgathered once an iteration. Otherwise each page fetches the factors that
 * it needs from their owners. All ranks make the same calls.
 */
final class FactorExchange {
  private static final long MAX_ARRAY = Integer.MAX_VALUE - 8;

  private final Communicator comm;
  private final FactorSide source;
  private final int numFactors;
  private final long[] owned;
  private final boolean gathers;
  private float[] sourceFactors = {};

  FactorExchange(Communicator comm, SpillableStore store, FactorSide source, int numFactors) {
    this.comm = comm;
    this.source = source;
    this.numFactors = numFactors;
    owned = VariableLengthCollectives.allGatherCounts(comm, source.ids.length);
    long floats = LongStream.of(owned).sum() * numFactors;
    long most = Math.min(MAX_ARRAY, store.availableBytes() / 2 / Float.BYTES);
    gathers =
        VariableLengthCollectives.allTrue(
            comm, floats / numFactors * Math.max(numFactors, IdIndex.INTS_PER_ID) <= most);
    if (gathers) {
      store.reserveHeap(floats * Float.BYTES);
    }
  }

  boolean gathers() {
    return gathers;
  }

  /**
   * Replaces the ids in the target's pages by indices. If factors are fetched, it also adds empty
   * pages until all ranks have equally many, since each page takes collectives.
   */
  void resolveIndices(FactorSide target, SpillableStore store) {
    if (gathers) {
      int[] ids = new int[VariableLengthCollectives.total(owned)];
      comm.allGather(Data.of(source.ids), Data.of(ids), owned);
      IdIndex indices = IdIndex.of(ids);
      target.pages.forEach(item -> item.set(resolveGatheredIndices(item.get(), target, indices)));
      return;
    }
    for (long most = VariableLengthCollectives.allReduceMax(comm, target.pages.size());
        target.pages.size() < most; ) {
      target.pages.add(store.put(RatingsPage.empty()));
    }
    target.pages.forEach(item -> item.set(resolveIndices(item.get(), target)));
  }

  /**
   * Allgathers the source's new factors, unless they are fetched. Returns whether they went only to
   * the GPU.
   */
  boolean refresh(DeviceAlsSolver device) {
    if (!gathers) {
      return false;
    }
    long[] counts = floatsOf(owned);
    Data all = device.gatherBuffer(VariableLengthCollectives.total(counts));
    Data mine = all == null ? null : device.ownFactors(source.factors);
    if (all != null && mine != null) {
      comm.allGather(mine, all, counts);
      return true;
    }
    sourceFactors =
        sourceFactors.length == 0
            ? new float[VariableLengthCollectives.total(counts)]
            : sourceFactors;
    comm.allGather(Data.of(source.factors), Data.of(sourceFactors), counts);
    return false;
  }

  /**
   * Returns the factors that a page's {@code sources} index. The array is valid until the next
   * call.
   */
  float[] factorsFor(RatingsPage page) {
    if (gathers) {
      return sourceFactors;
    }
    long[] askedCounts = VariableLengthCollectives.exchangeCounts(comm, page.fetchCounts());
    int[] asked = exchange(page.fetchIndices(), page.fetchCounts(), askedCounts);
    float[] answers = new float[Math.multiplyExact(asked.length, numFactors)];
    for (int i = 0; i < asked.length; i++) {
      System.arraycopy(source.factors, asked[i] * numFactors, answers, i * numFactors, numFactors);
    }
    int floats = page.fetchIndices().length * numFactors;
    sourceFactors = sourceFactors.length < floats ? new float[floats] : sourceFactors;
    comm.allToAll(
        Data.of(answers),
        floatsOf(askedCounts),
        Data.of(sourceFactors).slice(0, floats),
        floatsOf(page.fetchCounts()));
    return sourceFactors;
  }

  private static RatingsPage resolveGatheredIndices(
      RatingsPage page, FactorSide target, IdIndex indices) {
    int[] sources = page.sources();
    Arrays.setAll(sources, i -> FactorSide.checked(sources[i], indices.find(sources[i])));
    int[] rows = IntStream.of(page.rows()).map(target::indexOf).toArray();
    return RatingsPage.of(rows, page.starts(), sources, page.ratings(), page.lastRowContinues());
  }

  private RatingsPage resolveIndices(RatingsPage page, FactorSide target) {
    var idIndex = new IdIndex();
    int[] sources = page.sources();
    Arrays.setAll(sources, i -> idIndex.numberOf(sources[i]));
    int[] ids = idIndex.ids();
    int[] owners = IntStream.of(ids).map(id -> RatingsRouter.owner(id, comm.size())).toArray();
    long[] counts = new long[comm.size()];
    IntStream.of(owners).forEach(owner -> counts[owner]++);
    int[] next = VariableLengthCollectives.offsets(counts);
    int[] positionOf = new int[ids.length];
    int[] byOwner = new int[ids.length];
    for (int number = 0; number < ids.length; number++) {
      positionOf[number] = next[owners[number]]++;
      byOwner[positionOf[number]] = ids[number];
    }

    long[] askedCounts = VariableLengthCollectives.exchangeCounts(comm, counts);
    int[] asked = exchange(byOwner, counts, askedCounts);
    Arrays.setAll(asked, i -> source.indexOf(asked[i]));
    int[] indices = exchange(asked, askedCounts, counts);

    Arrays.setAll(sources, i -> positionOf[sources[i]]);
    return new RatingsPage(
        IntStream.of(page.rows()).map(target::indexOf).toArray(),
        page.starts(),
        sources,
        page.ratings(),
        page.lastRowContinues(),
        indices,
        counts);
  }

  private int[] exchange(int[] out, long[] outCounts, long[] inCounts) {
    int[] in = new int[VariableLengthCollectives.total(inCounts)];
    comm.allToAll(Data.of(out), outCounts, Data.of(in), inCounts);
    return in;
  }

  private long[] floatsOf(long[] factors) {
    return LongStream.of(factors).map(count -> count * numFactors).toArray();
  }
}
