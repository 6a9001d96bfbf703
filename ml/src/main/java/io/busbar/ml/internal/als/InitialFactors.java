package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.ml.internal.loop.VariableLengthCollectives;
import java.util.Arrays;
import java.util.Random;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.spark.util.random.XORShiftRandom;

/**
 * Draws MLlib's first factors. Each of its blocks has a stream, which serves the block's ids in
 * rising order. So one rank draws a whole block, and sends the owners their factors in waves.
 */
final class InitialFactors {
  private static final int WAVE_FLOATS = 1 << 20;

  private final Communicator comm;
  private final int length;
  private final long seed;
  private int block = -1;
  private Random random = new Random(0);

  private InitialFactors(Communicator comm, int length, long seed) {
    this.comm = comm;
    this.length = length;
    this.seed = seed;
  }

  /** All ranks must call this. */
  static void draw(Communicator comm, FactorSide side, int length, int blocks, long seed) {
    var first = new InitialFactors(comm, length, seed);
    int[] drawn = first.deliver(side.ids, 1, id -> Math.floorMod(id, blocks) % comm.size());
    long[] order =
        IntStream.of(drawn)
            .mapToLong(id -> ((long) Math.floorMod(id, blocks) << 32) + id - Integer.MIN_VALUE)
            .sorted()
            .toArray();
    int wave = Math.max(1, WAVE_FLOATS / length);
    for (long from = 0, most = VariableLengthCollectives.most(comm, order.length);
        from < most;
        from += wave) {
      int start = (int) Math.min(order.length, from);
      int[] records =
          first.records(
              Arrays.copyOfRange(order, start, (int) Math.min(order.length, from + wave)));
      int[] mine = first.deliver(records, 1 + length, id -> RatingsRouter.owner(id, comm.size()));
      for (int at = 0; at < mine.length; at += 1 + length) {
        int place = side.placeOf(mine[at]);
        for (int j = 0; j < length; j++) {
          side.factors[place * length + j] = Float.intBitsToFloat(mine[at + 1 + j]);
        }
      }
    }
  }

  /** Returns each id, followed by the bits of its factor: a random direction. */
  private int[] records(long[] keys) {
    var blas = org.apache.spark.ml.linalg.BLAS$.MODULE$.nativeBLAS();
    int[] records = new int[keys.length * (1 + length)];
    float[] factor = new float[length];
    for (int i = 0, at = 0; i < keys.length; i++) {
      if (block != keys[i] >> 32) {
        block = (int) (keys[i] >> 32);
        random = new XORShiftRandom(scala.util.hashing.package$.MODULE$.byteswap64(seed ^ block));
      }
      for (int j = 0; j < length; j++) {
        factor[j] = (float) random.nextGaussian();
      }
      float scale = 1 / blas.snrm2(length, factor, 1);
      records[at++] = (int) keys[i] + Integer.MIN_VALUE;
      for (float value : factor) {
        records[at++] = Float.floatToRawIntBits(value * scale);
      }
    }
    return records;
  }

  /** Sends each record to the rank of its first field, and returns those that come. */
  private int[] deliver(int[] records, int fields, IntUnaryOperator rankOf) {
    long[] sent = new long[comm.size()];
    for (int at = 0; at < records.length; at += fields) {
      sent[rankOf.applyAsInt(records[at])] += fields;
    }
    int[] next = VariableLengthCollectives.starts(sent);
    int[] out = new int[records.length];
    for (int at = 0; at < records.length; at += fields) {
      int rank = rankOf.applyAsInt(records[at]);
      System.arraycopy(records, at, out, next[rank], fields);
      next[rank] += fields;
    }
    long[] received = VariableLengthCollectives.countsFrom(comm, sent);
    int[] in = new int[VariableLengthCollectives.total(received)];
    comm.allToAll(Data.of(out), sent, Data.of(in), received);
    return in;
  }
}
