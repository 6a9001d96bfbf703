package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.memory.internal.cuda.Gpu;
import java.util.List;
import java.util.function.Function;

/** Ranks as threads, for the tests of other modules. */
public final class InProcessRanks {
  private InProcessRanks() {}

  /** Returns each rank's result, or throws what the first has thrown. The GPU may be null. */
  @SuppressWarnings("unchecked")
  public static <R> List<R> run(int size, Gpu shared, Function<Communicator, R> work)
      throws Exception {
    var ranks = new TestRanks();
    ranks.hasGpu = shared != null;
    if (shared != null) {
      ranks.gpu = shared;
      ranks.sharesGpuMemory = true;
      ranks.ranksPerExecutor = size;
    }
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
