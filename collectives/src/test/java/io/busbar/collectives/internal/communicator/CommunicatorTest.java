package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.collectives.internal.schedule.Tuning;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What calls give when all goes well. */
class CommunicatorTest {
  private static final int[] COUNTS = {0, 1, 8, 9, 100, 777};
  private static final int CHUNK = 256 << 10;

  private final TestRanks ranks = new TestRanks();

  private static double[] randomOf(int rank, int count) {
    return new Random(rank).doubles(count).map(value -> Math.scalb(value, rank * 3)).toArray();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 5, 7, 8, 11})
  void sumsAreRightAndHaveTheSameBitsOnEveryRank(int size) throws Exception {
    for (int count : COUNTS) {
      List<Object> results =
          ranks.run(
              size,
              comm -> {
                double[] data = randomOf(comm.rank(), count);
                comm.allReduce(data, ReduceOp.SUM);
                return data;
              });
      double[] expected = new double[count];
      for (int rank = 0; rank < size; rank++) {
        double[] part = randomOf(rank, count);
        Arrays.setAll(expected, i -> expected[i] + part[i]);
      }
      assertThat((double[]) results.get(0))
          .containsExactly(expected, org.assertj.core.data.Offset.offset(1e-5));
      assertThat(results)
          .allMatch(result -> Arrays.equals((double[]) result, (double[]) results.get(0)));
    }
  }

  @Test
  void everyArrayTypeAndOperatorWorksAndNaNWins() throws Exception {
    assertThat(
            ranks.run(
                3,
                comm -> {
                  int[] ints = {comm.rank() + 1};
                  long[] longs = {comm.rank() - 5L};
                  float[] floats = {comm.rank() == 1 ? Float.NaN : 1, comm.rank()};
                  comm.allReduce(ints, ReduceOp.SUM);
                  comm.allReduce(longs, ReduceOp.MIN);
                  comm.allReduce(floats, ReduceOp.MAX);
                  return List.of(ints[0], longs[0], floats[0], floats[1]);
                }))
        .containsOnly(List.of(6, -5L, Float.NaN, 2f));
  }

  @ParameterizedTest
  @EnumSource(MemoryKind.class)
  void buffersAreReducedWhereTheyAre(MemoryKind kind) throws Exception {
    for (int size : new int[] {2, 3}) {
      long[] expected = LongStream.range(0, 500).map(i -> i * size * (size + 1) / 2).toArray();
      assertThat(
              ranks.run(
                  size,
                  comm -> {
                    long[] data =
                        LongStream.range(0, 500).map(i -> i * (comm.rank() + 1)).toArray();
                    Buffer buffer = comm.allocate(kind, 8L * data.length);
                    buffer.write(0, data);
                    comm.allReduce(buffer, DataType.LONG, ReduceOp.SUM);
                    comm.broadcast(buffer, 1);
                    buffer.read(0, data);
                    return Arrays.equals(data, expected);
                  }))
          .containsOnly(true);
    }
    assertThat(ranks.gpu.kernelTimer().count() > 0).isEqualTo(kind == MemoryKind.DEVICE);
  }

  @Test
  void aBroadcastComesFromAnyRoot() throws Exception {
    assertThat(
            ranks.run(
                5,
                comm -> {
                  for (int root = 0; root < 5; root++) {
                    for (int count : COUNTS) {
                      double[] data = randomOf(comm.rank(), count);
                      comm.broadcast(data, root);
                      assertThat(data).isEqualTo(randomOf(root, count));
                    }
                  }
                  return "checked";
                }))
        .containsOnly("checked");
  }

  @Test
  void nobodyPassesABarrierBeforeAllHaveReachedIt() throws Exception {
    AtomicInteger arrived = new AtomicInteger();
    assertThat(
            ranks.run(
                6,
                comm -> {
                  Thread.sleep(30L * comm.rank());
                  arrived.incrementAndGet();
                  comm.barrier();
                  return arrived.get();
                }))
        .containsOnly(6);
  }

  @Test
  void largeMessagesLeaveNoMemoryBehindForEachPeer() throws Exception {
    ranks.tuning = new Tuning(Algorithm.AUTO, false, 64, 32, CHUNK, CHUNK, CHUNK);
    ranks.check(
        6,
        comm -> {
          comm.barrier();
          long before = ranks.host.usedBytes();
          comm.barrier();
          Data message = Data.of(new byte[4 * CHUNK]);
          if (comm.rank() == 0) {
            IntStream.range(1, comm.size()).forEach(peer -> comm.send(message, peer));
          } else {
            comm.receive(message, 0);
          }
          comm.barrier();
          assertThat(ranks.host.usedBytes() - before).isLessThan(CHUNK);
          comm.barrier();
        });
  }
}
