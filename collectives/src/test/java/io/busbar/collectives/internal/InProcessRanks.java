package io.busbar.collectives.internal;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.internal.plan.Algorithm;
import io.busbar.collectives.internal.plan.Tuning;
import java.util.List;
import java.util.function.Function;

/** Ranks as threads, for the tests of other modules. */
public final class InProcessRanks {
  private InProcessRanks() {}

  /** Returns each rank's result, or throws what the first has thrown. */
  @SuppressWarnings("unchecked")
  public static <R> List<R> run(int size, Function<Communicator, R> work) throws Exception {
    var ranks = new TestRanks();
    ranks.hasGpu = false;
    ranks.executorsPerDomain = size;
    ranks.tuning =
        new Tuning(Algorithm.AUTO, false, 16 << 10, 8 << 10, 32 << 10, 32 << 10, 256 << 10);
    List<Object> outcomes = ranks.run(size, work::apply);
    for (Object outcome : outcomes) {
      if (outcome instanceof RuntimeException failure) {
        throw failure;
      }
    }
    return (List<R>) outcomes;
  }
}
