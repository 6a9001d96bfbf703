package io.busbar.tools.jobs;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.doctor.Diagnosis;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;

/**
 * One of two ranks that measure latency and bandwidth by sending messages back and forth. Only the
 * leader's result is used.
 */
record PingPong(Communicator comm, int peer, boolean leads) {
  private static final int LARGE_BYTES = 16 << 20;

  Diagnosis.Pair measure(String from, String to) {
    Map<String, Long> before = sent();
    double smallNanos = oneWayNanos(Long.BYTES, 200, Duration.ofSeconds(3));
    String lane =
        Collections.max(
                ExecutorQuery.growth(before, sent()).entrySet(), Map.Entry.comparingByValue())
            .getKey();
    return new Diagnosis.Pair(
        from,
        to,
        lane,
        smallNanos / 1e3,
        LARGE_BYTES / oneWayNanos(LARGE_BYTES, 1, Duration.ofMillis(500)));
  }

  /**
   * Returns the one-way time of the fastest batch, since the first batches run before JIT
   * compilation.
   */
  private double oneWayNanos(int bytes, int roundTrips, Duration time) {
    double best = Double.MAX_VALUE;
    try (Buffer buffer = comm.allocate(MemoryKind.HOST, bytes)) {
      Data data = Data.of(buffer, DataType.BYTE);
      int[] more = {1};
      for (long first = System.nanoTime(); more[0] == 1; ) {
        long start = System.nanoTime();
        for (int i = 0; i < 2 * roundTrips; i++) {
          sendOrReceive(data, leads == (i % 2 == 0));
        }
        best = Math.min(best, (System.nanoTime() - start) / 2.0 / roundTrips);
        more[0] = System.nanoTime() - first < time.toNanos() ? 1 : 0;
        sendOrReceive(Data.of(more), leads);
      }
    }
    return best;
  }

  private void sendOrReceive(Data data, boolean sends) {
    if (sends) {
      comm.send(data, peer);
    } else {
      comm.receive(data, peer);
    }
  }

  private static Map<String, Long> sent() {
    return BusbarExecutorPlugin.runtime().transport().traffic().byPath("collectives");
  }
}
