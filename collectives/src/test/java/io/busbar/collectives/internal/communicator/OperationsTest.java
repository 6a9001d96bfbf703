package io.busbar.collectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import io.busbar.collectives.internal.engine.Reducer;
import io.busbar.collectives.internal.schedule.Algorithm;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.reduction.HalfFloats;
import io.busbar.transport.internal.TrafficCounters;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs every operation on the real engine, with seeded sizes and forms of data. */
class OperationsTest {
  private static final int[] COUNTS = {0, 1, 2, 8, 9, 100, 333};

  final TestRanks ranks = new TestRanks();

  /** Rank r's element i. */
  static long[] inputOf(int rank, long from, long count) {
    return LongStream.range(from, from + count).map(i -> 1000 * i + rank).toArray();
  }

  /** The sum over the first so many ranks. */
  static long[] sumOf(int size, long from, long count) {
    return LongStream.range(from, from + count)
        .map(i -> 1000 * i * size + size * (size - 1L) / 2)
        .toArray();
  }

  private static long[] joined(int size, IntFunction<long[]> block) {
    return IntStream.range(0, size).mapToObj(block).flatMapToLong(Arrays::stream).toArray();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3, 4, 5, 8, 11})
  void eachRankMayHaveItsDataInAnyForm(int size) throws Exception {
    ranks.check(size, comm -> everyOperation(comm, Longs.Form.values()));
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 3, 6})
  void everyOperationRunsBetweenGpus(int size) throws Exception {
    ranks.ranksPerExecutor = 1;
    ranks.check(size, comm -> everyOperation(comm, Longs.Form.DEVICE));
  }

  @Test
  void everyOperationRunsWithoutGpus() throws Exception {
    ranks.hasGpu = false;
    ranks.ranksPerExecutor = 1;
    ranks.check(3, comm -> everyOperation(comm, Longs.Form.ARRAY, Longs.Form.HOST));
    assertThat(ranks.paths).contains(TrafficCounters.MAPPED);
  }

  static void everyOperation(Communicator comm, Longs.Form... forms) {
    int size = comm.size();
    int rank = comm.rank();
    Random common = new Random(size);
    Random own = new Random(31L * size + rank);
    Function<long[], Longs> data =
        values -> Longs.of(comm, forms[own.nextInt(forms.length)], values);
    for (int count : COUNTS) {
      int root = common.nextInt(size);
      long[] input = inputOf(rank, 0, count);
      Longs both = data.apply(input);
      comm.allReduce(both.data(), ReduceOp.SUM);
      both.assertAre(sumOf(size, 0, count));

      both = data.apply(input);
      comm.allReduce(both.data(), ReduceOp.AVERAGE);
      both.assertAre(Arrays.stream(sumOf(size, 0, count)).map(sum -> sum / size).toArray());

      both = data.apply(input);
      comm.broadcast(both.data(), root);
      both.assertAre(inputOf(root, 0, count));

      both = data.apply(input);
      comm.reduce(both.data(), ReduceOp.SUM, root);
      both.assertAre(rank == root ? sumOf(size, 0, count) : input);

      both = data.apply(input);
      comm.scan(both.data(), ReduceOp.AVERAGE);
      both.assertAre(
          Arrays.stream(sumOf(rank + 1, 0, count)).map(sum -> sum / (rank + 1)).toArray());

      Longs incoming = data.apply(new long[count]);
      var sent = comm.async().send(data.apply(input).data(), (rank + 1) % size);
      comm.receive(incoming.data(), (rank + size - 1) % size);
      sent.join();
      incoming.assertAre(inputOf((rank + size - 1) % size, 0, count));

      onBlocks(comm, data, root, LongStream.range(0, size).map(r -> count).toArray(), false);
      onBlocks(comm, data, root, common.longs(size, 0, count + 1).toArray(), true);
    }
  }

  private static void onBlocks(
      Communicator comm, Function<long[], Longs> data, int root, long[] counts, boolean uneven) {
    int size = comm.size();
    int rank = comm.rank();
    int total = (int) Arrays.stream(counts).sum();
    long start = Arrays.stream(counts, 0, rank).sum();
    long[] gathered = joined(size, r -> inputOf(r, 0, counts[r]));
    Data mine = data.apply(inputOf(rank, 0, counts[rank])).data();
    Longs whole = data.apply(inputOf(rank, 0, total));
    Longs[] all = {data.apply(new long[total]), data.apply(new long[total])};
    Longs[] part = {
      data.apply(new long[(int) counts[rank]]), data.apply(new long[(int) counts[rank]])
    };
    Longs in = data.apply(new long[(int) counts[rank] * size]);
    Data atRoot = rank == root ? all[1].data() : null;
    if (uneven) {
      comm.allGather(mine, all[0].data(), counts);
      comm.gather(mine, atRoot, rank == root ? counts : null, root);
      comm.reduceScatter(whole.data(), part[0].data(), counts, ReduceOp.SUM);
      comm.scatter(rank == root ? whole.data() : null, part[1].data(), counts, root);
      comm.allToAll(
          whole.data(),
          counts,
          in.data(),
          LongStream.range(0, size).map(r -> counts[rank]).toArray());
    } else {
      comm.allGather(mine, all[0].data());
      comm.gather(mine, atRoot, root);
      comm.reduceScatter(whole.data(), part[0].data(), ReduceOp.SUM);
      comm.scatter(whole.data(), part[1].data(), root);
      comm.allToAll(whole.data(), in.data());
    }
    all[0].assertAre(gathered);
    all[1].assertAre(rank == root ? gathered : new long[total]);
    part[0].assertAre(sumOf(size, start, counts[rank]));
    part[1].assertAre(inputOf(root, start, counts[rank]));
    in.assertAre(joined(size, r -> inputOf(r, start, counts[rank])));
    whole.assertAre(inputOf(rank, 0, total));
  }

  @ParameterizedTest
  @EnumSource(Algorithm.class)
  void everyAlgorithmSumsArraysAndBuffers(Algorithm algorithm) throws Exception {
    ranks.tuning = TestRanks.tiny(algorithm);
    for (int size : new int[] {2, 5, 8}) {
      ranks.ranksPerExecutor = size == 8 ? 2 : 1;
      ranks.check(
          size,
          comm -> {
            for (int count : COUNTS) {
              Longs data =
                  Longs.of(
                      comm,
                      (comm.rank() + count) % 3 == 0 ? Longs.Form.ARRAY : Longs.Form.HOST,
                      inputOf(comm.rank(), 0, count));
              comm.allReduce(data.data(), ReduceOp.SUM);
              data.assertAre(sumOf(size, 0, count));
            }
          });
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"ARRAY", "HOST", "DEVICE"})
  void aRanksOwnDataMayBeItsBlockOfTheWhole(Longs.Form form) throws Exception {
    ranks.check(
        3,
        comm -> {
          for (int count : new int[] {2, 50}) {
            Longs all = Longs.of(comm, form, inputOf(comm.rank(), 0, 3L * count));
            Data mine = all.data().slice((long) comm.rank() * count, count);
            comm.reduceScatter(all.data(), mine, ReduceOp.SUM);
            comm.allGather(mine, all.data());
            all.assertAre(sumOf(3, 0, 3L * count));
          }
        });
  }

  @Test
  void everyOperatorWorksOnEveryType() throws Exception {
    Map<ReduceOp, Integer> results =
        Map.of(
            ReduceOp.SUM,
            15,
            ReduceOp.PRODUCT,
            105,
            ReduceOp.MIN,
            3,
            ReduceOp.MAX,
            7,
            ReduceOp.AVERAGE,
            5,
            ReduceOp.AND,
            1,
            ReduceOp.OR,
            7,
            ReduceOp.XOR,
            1);
    ranks.check(
        3,
        comm -> {
          for (DataType type : DataType.values()) {
            for (ReduceOp op : ReduceOp.values()) {
              ByteBuffer data = filled(type, 3 + 2 * comm.rank());
              if (Reducer.operatorOf(op).appliesTo(type)) {
                comm.allReduce(Data.of(data, type), op);
                assertThat(data).as("%s of %s", op, type).isEqualTo(filled(type, results.get(op)));
              } else {
                assertThatThrownBy(() -> comm.allReduce(Data.of(data, type), op))
                    .hasMessageContaining("needs integers");
              }
            }
          }
        });
  }

  private static ByteBuffer filled(DataType type, int value) {
    ByteBuffer bytes = ByteBuffer.allocate(40 * type.bytes());
    while (bytes.hasRemaining()) {
      switch (type) {
        case BYTE -> bytes.put((byte) value);
        case INT -> bytes.putInt(value);
        case LONG -> bytes.putLong(value);
        case FLOAT -> bytes.putFloat(value);
        case DOUBLE -> bytes.putDouble(value);
        case HALF -> bytes.putShort(HalfFloats.toHalf(value));
        case BFLOAT16 -> bytes.putShort(HalfFloats.toBfloat16(value));
      }
    }
    return bytes.flip();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 7, 12})
  void objectsAreMergedInRankOrder(int size) throws Exception {
    IntFunction<String> word = rank -> ("<" + rank + ">").repeat(rank * 20);
    List<String> words = IntStream.range(0, size).mapToObj(word).toList();
    ranks.check(
        size,
        comm -> {
          String mine = word.apply(comm.rank());
          assertThat(comm.allReduceObject(mine, String::concat)).isEqualTo(String.join("", words));
          assertThat(comm.broadcastObject(mine, size - 1)).isEqualTo(words.get(size - 1));
          assertThat(comm.<String>broadcastObject(null, 0)).isNull();
          assertThat(comm.allGatherObjects(mine)).isEqualTo(words);
          assertThat(comm.allGatherObjects(comm.rank()))
              .isEqualTo(IntStream.range(0, size).boxed().toList());
        });
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 5, 60, 400})
  void sparseSumsTurnDenseWhenThatIsCheaper(int stored) throws Exception {
    int length = 400;
    IntFunction<SparseArray> input =
        rank -> {
          int[] indices =
              new Random(rank).ints(0, length).distinct().limit(stored).sorted().toArray();
          return SparseArray.of(
              length, indices, Arrays.stream(indices).mapToDouble(i -> i + rank).toArray());
        };
    double[] expected = new double[length];
    IntStream.range(0, 11)
        .mapToObj(input)
        .map(SparseArray::toArray)
        .forEach(part -> Arrays.setAll(expected, i -> expected[i] + part[i]));
    ranks.check(
        11,
        comm -> {
          SparseArray sum = comm.allReduceSparse(input.apply(comm.rank()));
          assertThat(sum.toArray()).isEqualTo(expected);
          assertThat(sum.isDense()).isEqualTo(stored > 5);
        });
  }

  @Test
  void splitsAreOrderedByKeyAndIndependent() throws Exception {
    ranks.check(
        7,
        comm -> {
          try (Communicator part = comm.split(comm.rank() % 2, -comm.rank())) {
            assertThat(part.allGatherObjects(comm.rank()))
                .isEqualTo(comm.rank() % 2 == 0 ? List.of(6, 4, 2, 0) : List.of(5, 3, 1));
            for (int i = 0; i < 5 * (comm.rank() % 2); i++) {
              part.barrier();
            }
            comm.barrier();
            comm.close();
            everyOperation(part.split(part.rank() / 2, 0), Longs.Form.ARRAY);
          }
        });
  }
}
