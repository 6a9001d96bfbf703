package io.busbar.collectives.internal.operations;

import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.SparseArray;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.schedule.Schedule;
import io.busbar.memory.DataType;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** Sums sparse arrays in a butterfly, in which a partial sum turns dense once that is smaller. */
public final class SparseAllReduce {
  private static final int SPARSE_ELEMENT_BYTES = Integer.BYTES + Double.BYTES;

  private SparseAllReduce() {}

  public static SparseArray run(NumericCollectives numeric, CollectiveCall call, SparseArray mine)
      throws IOException {
    int size = numeric.group().size();
    long[] stored = {mine.stored()};
    numeric.notePayload(stored[0] * (mine.isDense() ? Double.BYTES : SPARSE_ELEMENT_BYTES));
    numeric.allReduce(call, Elements.ofArray(stored, DataType.LONG, 1), ReduceOp.SUM);
    // The butterfly sends at least an average input in each round.
    int rounds = Integer.SIZE - Integer.numberOfLeadingZeros(size - 1);
    if (isSmallerDense(stored[0] / size * rounds, mine.length())) {
      double[] sum = mine.toArray();
      numeric.allReduce(call, of(sum), ReduceOp.SUM);
      return SparseArray.dense(sum);
    }
    SparseArray sum = compact(mine);
    for (Schedule.Round round : numeric.planner().flatButterfly().rounds()) {
      sum = compact(add(sum, swap(numeric, call, round.steps(), sum)));
    }
    return sum;
  }

  private static SparseArray swap(
      NumericCollectives numeric, CollectiveCall call, List<Schedule.Step> steps, SparseArray mine)
      throws IOException {
    List<Integer> to =
        steps.stream().filter(step -> step.action().sends()).map(Schedule.Step::peer).toList();
    int from = steps.get(steps.size() - 1).peer();
    int[] stored = new int[1];
    numeric.sendReceive(call, of(new int[] {mine.stored()}), to, of(stored), from);
    boolean dense = stored[0] == mine.length();
    int[] indices = new int[dense ? 0 : stored[0]];
    double[] values = new double[stored[0]];
    numeric.sendReceive(
        call, of(mine.isDense() ? new int[0] : mine.indices()), to, of(indices), from);
    numeric.sendReceive(call, of(mine.values()), to, of(values), from);
    return dense ? SparseArray.dense(values) : SparseArray.of(mine.length(), indices, values);
  }

  private static SparseArray add(SparseArray a, SparseArray b) {
    if (a.isDense() || b.isDense()) {
      double[] sum = a.toArray();
      double[] other = b.toArray();
      Arrays.setAll(sum, i -> sum[i] + other[i]);
      return SparseArray.dense(sum);
    }
    int[] left = a.indices();
    int[] right = b.indices();
    double[] leftValues = a.values();
    double[] rightValues = b.values();
    int[] indices = new int[(int) Math.min(a.length(), (long) left.length + right.length)];
    double[] values = new double[indices.length];
    int count = 0;
    for (int i = 0, j = 0; i < left.length || j < right.length; count++) {
      int index =
          Math.min(
              i < left.length ? left[i] : Integer.MAX_VALUE,
              j < right.length ? right[j] : Integer.MAX_VALUE);
      indices[count] = index;
      values[count] =
          (i < left.length && left[i] == index ? leftValues[i++] : 0)
              + (j < right.length && right[j] == index ? rightValues[j++] : 0);
    }
    return SparseArray.of(a.length(), Arrays.copyOf(indices, count), Arrays.copyOf(values, count));
  }

  private static SparseArray compact(SparseArray array) {
    return !array.isDense() && isSmallerDense(array.stored(), array.length())
        ? SparseArray.dense(array.toArray())
        : array;
  }

  private static boolean isSmallerDense(long stored, long length) {
    return stored * SPARSE_ELEMENT_BYTES >= length * Double.BYTES;
  }

  private static Elements of(int[] array) {
    return Elements.ofArray(array, DataType.INT, array.length);
  }

  private static Elements of(double[] array) {
    return Elements.ofArray(array, DataType.DOUBLE, array.length);
  }
}
