package io.busbar.collectives.internal.operations;

import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.schedule.BlockLayout;
import io.busbar.collectives.internal.schedule.SpanningTree;
import io.busbar.memory.DataType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The collectives on objects. Each sends the length of the serialized bytes, and then the bytes.
 */
@SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // Every rank passes the same type.
public final class ObjectCollectives {
  private ObjectCollectives() {}

  /** Merges on the way up a tree, and sends the root's result down, so that all get the same. */
  public static <T> T allReduce(
      NumericCollectives numeric, CollectiveCall call, T mine, BinaryOperator<T> merge)
      throws IOException {
    SpanningTree tree = SpanningTree.binomial(numeric.group().rank(), numeric.group().size());
    T merged = mine;
    for (int child : tree.children()) {
      int[] length = new int[1];
      numeric.sendReceive(call, of(length), List.of(), of(length), child);
      byte[] bytes = new byte[length[0]];
      numeric.sendReceive(call, of(bytes), List.of(), of(bytes), child);
      merged = merge.apply(merged, (T) numeric.codec().decode(bytes));
    }
    if (tree.parent() >= 0) {
      byte[] bytes = numeric.codec().encode(merged);
      for (Elements part : List.of(of(new int[] {bytes.length}), of(bytes))) {
        numeric.sendReceive(call, part, List.of(tree.parent()), part, -1);
      }
    }
    return broadcast(numeric, call, merged, 0);
  }

  public static <T> T broadcast(
      NumericCollectives numeric, CollectiveCall call, @Nullable T value, int root)
      throws IOException {
    byte[] bytes = numeric.group().rank() == root ? numeric.codec().encode(value) : new byte[0];
    int[] length = {bytes.length};
    numeric.broadcast(call, of(length), root);
    bytes = bytes.length == length[0] ? bytes : new byte[length[0]];
    numeric.broadcast(call, of(bytes), root);
    numeric.notePayload(bytes.length);
    return (T) numeric.codec().decode(bytes);
  }

  public static <T> List<T> allGather(NumericCollectives numeric, CollectiveCall call, T mine)
      throws IOException {
    byte[] bytes = numeric.codec().encode(mine);
    int[] lengths = new int[numeric.group().size()];
    numeric.allGather(call, of(new int[] {bytes.length}), of(lengths), BlockLayout.equal(1));
    long[] counts = Arrays.stream(lengths).asLongStream().toArray();
    long total = Arrays.stream(counts).sum();
    if (total > Integer.MAX_VALUE - 8) {
      throw new IOException(
          "the objects have " + total + " bytes together, and at most 2 GiB can be gathered.");
    }
    byte[] all = new byte[(int) total];
    numeric.allGather(call, of(bytes), of(all), BlockLayout.of(counts));
    numeric.notePayload(total);
    List<T> values = new ArrayList<>();
    for (int rank = 0, at = 0; rank < lengths.length; at += lengths[rank++]) {
      values.add((T) numeric.codec().decode(Arrays.copyOfRange(all, at, at + lengths[rank])));
    }
    return values;
  }

  private static Elements of(int[] array) {
    return Elements.ofArray(array, DataType.INT, array.length);
  }

  private static Elements of(byte[] array) {
    return Elements.ofArray(array, DataType.BYTE, array.length);
  }
}
