package io.busbar.collectives.internal.operations;

import static java.util.Objects.requireNonNull;

import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.group.Group;
import io.busbar.collectives.internal.schedule.CostModel;
import io.busbar.memory.DataType;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Gives all ranks of a group the same {@link CostModel}, during their first large allreduce. If the
 * driver has no costs for their type of link yet, rank 0 and the rank farthest from it measure them
 * by ping-pong.
 */
final class CostProbe {
  private static final long PROBE_NANOS = TimeUnit.MILLISECONDS.toNanos(25);

  /** The first trip may have to connect. */
  private static final int MIN_TRIPS = 3;

  private CostProbe() {}

  static CostModel agree(NumericCollectives numeric, CollectiveCall call, int largeBytes)
      throws IOException {
    Group group = numeric.group();
    CostModel costs =
        broadcastCosts(numeric, call, group.rank() == 0 ? group.agreeOnCosts(null) : null);
    if (costs != null) {
      return costs;
    }
    int far = group.topology().farthest();
    if (group.rank() == 0) {
      double small = oneWayMicros(numeric, call, far, 1);
      double large = oneWayMicros(numeric, call, far, largeBytes);
      costs =
          group.agreeOnCosts(
              CostModel.measured(small, largeBytes / Math.max(small, large - small)));
    } else if (group.rank() == far) {
      echo(numeric, call, 1);
      echo(numeric, call, largeBytes);
    }
    return requireNonNull(broadcastCosts(numeric, call, costs));
  }

  /** Returns rank 0's model. */
  private static @Nullable CostModel broadcastCosts(
      NumericCollectives numeric, CollectiveCall call, @Nullable CostModel costs)
      throws IOException {
    double[] values =
        costs == null
            ? new double[3]
            : new double[] {
              costs.roundMicros(), costs.moveBytesPerMicro(), costs.reduceBytesPerMicro()
            };
    numeric.broadcast(call, Elements.ofArray(values, DataType.DOUBLE, values.length), 0);
    return values[0] == 0 ? null : new CostModel(values[0], values[1], values[2]);
  }

  /** Returns half of the quickest round trip. A message's first byte says whether more follow. */
  private static double oneWayMicros(
      NumericCollectives numeric, CollectiveCall call, int other, int bytes) throws IOException {
    byte[] message = new byte[bytes];
    Elements data = Elements.ofArray(message, DataType.BYTE, bytes);
    long end = System.nanoTime() + PROBE_NANOS;
    long quickest = Long.MAX_VALUE;
    boolean more = true;
    for (int trip = 1; more; trip++) {
      long start = System.nanoTime();
      more = trip < MIN_TRIPS || start - end < 0;
      message[0] = (byte) (more ? 1 : 0);
      numeric.sendReceive(call, data, List.of(other), data, -1);
      numeric.sendReceive(call, data, List.of(), data, other);
      quickest = Math.min(quickest, System.nanoTime() - start);
    }
    return Math.max(1, quickest) / 2e3;
  }

  private static void echo(NumericCollectives numeric, CollectiveCall call, int bytes)
      throws IOException {
    byte[] message = new byte[bytes];
    Elements data = Elements.ofArray(message, DataType.BYTE, bytes);
    do {
      numeric.sendReceive(call, data, List.of(), data, 0);
      numeric.sendReceive(call, data, List.of(0), data, -1);
    } while (message[0] == 1);
  }
}
