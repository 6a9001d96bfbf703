package io.busbar.ml.internal.rank;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.ml.internal.data.FallbackToMllib;
import java.util.function.IntUnaryOperator;
import java.util.stream.LongStream;

/**
 * Helpers for collectives in which the ranks hold different amounts of data. All ranks must call
 * each method that takes a communicator.
 */
public final class VariableLengthCollectives {
  private VariableLengthCollectives() {}

  /**
   * Takes the count that this rank sends to each rank, and returns the count that each sends to it.
   */
  public static long[] exchangeCounts(Communicator comm, long[] sent) {
    long[] received = new long[sent.length];
    comm.allToAll(Data.of(sent), Data.of(received));
    return received;
  }

  /** Returns every rank's count. */
  public static long[] allGatherCounts(Communicator comm, long mine) {
    long[] all = new long[comm.size()];
    comm.allGather(Data.of(new long[] {mine}), Data.of(all));
    return all;
  }

  public static int total(long[] counts) {
    return Math.toIntExact(LongStream.of(counts).sum());
  }

  /** Returns the exclusive prefix sums of the counts: MPI's displacements. */
  public static int[] offsets(long[] counts) {
    int[] offsets = new int[counts.length];
    for (int i = 1; i < offsets.length; i++) {
      offsets[i] = Math.toIntExact(offsets[i - 1] + counts[i - 1]);
    }
    return offsets;
  }

  public static long allReduceMax(Communicator comm, long mine) {
    long[] max = {mine};
    comm.allReduce(max, ReduceOp.MAX);
    return max[0];
  }

  public static boolean allTrue(Communicator comm, boolean condition) {
    return allReduceMax(comm, condition ? 0 : 1) == 0;
  }

  /** Throws {@link FallbackToMllib} on every rank, unless the condition holds on every rank. */
  public static void fallBackUnless(Communicator comm, boolean condition, String why) {
    FallbackToMllib.unless(allTrue(comm, condition), why);
  }

  /**
   * Sends each record of {@code fields} ints to the rank that {@code rankOf} gives for its first
   * int, and returns the records that this rank receives.
   */
  public static int[] sendRecords(
      Communicator comm, int[] records, int fields, IntUnaryOperator rankOf) {
    long[] sent = new long[comm.size()];
    for (int at = 0; at < records.length; at += fields) {
      sent[rankOf.applyAsInt(records[at])] += fields;
    }
    int[] next = offsets(sent);
    int[] out = new int[records.length];
    for (int at = 0; at < records.length; at += fields) {
      int rank = rankOf.applyAsInt(records[at]);
      System.arraycopy(records, at, out, next[rank], fields);
      next[rank] += fields;
    }
    long[] received = exchangeCounts(comm, sent);
    int[] in = new int[total(received)];
    comm.allToAll(Data.of(out), sent, Data.of(in), received);
    return in;
  }
}
