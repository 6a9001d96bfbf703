package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.spark.util.random.XORShiftRandom;

/**
 * Draws the same initial factors as MLlib. Each of MLlib's blocks has a random stream, which serves
 * the block's ids in ascending order. So one rank draws a whole block, and sends the factors to
 * their owners in batches.
 */
final class InitialFactors {
  private static final int BATCH_FLOATS = 1 << 20;

  private final int numFactors;
  private final long seed;
  private int block = -1;
  private Random random = new Random(0);

  private InitialFactors(int numFactors, long seed) {
    this.numFactors = numFactors;
    this.seed = seed;
  }

  /** All ranks must call this. */
  static void draw(Communicator comm, FactorSide side, int numFactors, int blocks, long seed) {
    var first = new InitialFactors(numFactors, seed);
    int[] drawn =
        VariableLengthCollectives.sendRecords(
            comm, side.ids, 1, id -> Math.floorMod(id, blocks) % comm.size());
    long[] order =
        IntStream.of(drawn)
            .mapToLong(id -> ((long) Math.floorMod(id, blocks) << 32) + id - Integer.MIN_VALUE)
            .sorted()
            .toArray();
    int batchIds = Math.max(1, BATCH_FLOATS / numFactors);
    for (long from = 0, most = VariableLengthCollectives.allReduceMax(comm, order.length);
        from < most;
        from += batchIds) {
      int start = (int) Math.min(order.length, from);
      int[] records =
          first.records(
              Arrays.copyOfRange(order, start, (int) Math.min(order.length, from + batchIds)));
      int[] mine =
          VariableLengthCollectives.sendRecords(
              comm, records, 1 + numFactors, id -> RatingsRouter.owner(id, comm.size()));
      for (int at = 0; at < mine.length; at += 1 + numFactors) {
        int index = side.indexOf(mine[at]);
        for (int j = 0; j < numFactors; j++) {
          side.factors[index * numFactors + j] = Float.intBitsToFloat(mine[at + 1 + j]);
        }
      }
    }
  }

  /** Returns each key's id, followed by the float bits of its factor, a random unit vector. */
  private int[] records(long[] keys) {
    var blas = org.apache.spark.ml.linalg.BLAS$.MODULE$.nativeBLAS();
    int[] records = new int[keys.length * (1 + numFactors)];
    float[] factor = new float[numFactors];
    for (int i = 0, at = 0; i < keys.length; i++) {
      if (block != keys[i] >> 32) {
        block = (int) (keys[i] >> 32);
        random = new XORShiftRandom(scala.util.hashing.package$.MODULE$.byteswap64(seed ^ block));
      }
      for (int j = 0; j < numFactors; j++) {
        factor[j] = (float) random.nextGaussian();
      }
      float scale = 1 / blas.snrm2(numFactors, factor, 1);
      records[at++] = (int) keys[i] + Integer.MIN_VALUE;
      for (float value : factor) {
        records[at++] = Float.floatToRawIntBits(value * scale);
      }
    }
    return records;
  }
}
