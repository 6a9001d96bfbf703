package io.busbar.collectives.internal;

import io.busbar.collectives.ReduceOp;
import io.busbar.memory.DataType;
import io.busbar.transport.internal.Label;
import java.io.Serializable;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * What a rank was asked to do. It travels as the label of every message, so that ranks that
 * disagree can say how.
 *
 * @param number counts a communicator's calls, from 1
 * @param type null for plain bytes
 */
@SuppressWarnings("EnumOrdinal") // Every rank runs the same jar, and nothing is stored.
public record Call(
    int number,
    Operation operation,
    @Nullable DataType type,
    @Nullable ReduceOp op,
    int root,
    boolean onDevice,
    long count)
    implements Serializable {

  /** The methods of a communicator. */
  public enum Operation {
    BARRIER("barrier"),
    ALL_REDUCE("allReduce"),
    BROADCAST("broadcast");

    private final String method;

    Operation(String method) {
      this.method = method;
    }
  }

  /**
   * From the top bit: 32 bits of number, 20 of root, 4 of operation, 4 of type, 3 of op, device.
   */
  Label label() {
    return new Label(
        (long) number << 32
            | (long) root << 12
            | operation.ordinal() << 8
            | code(type) << 4
            | code(op) << 1
            | (onDevice ? 1 : 0),
        count);
  }

  static Call of(Label label) {
    int bits = (int) label.first();
    return new Call(
        (int) (label.first() >>> 32),
        Operation.values()[bits >>> 8 & 15],
        decode(DataType.values(), bits >>> 4 & 15),
        decode(ReduceOp.values(), bits >>> 1 & 7),
        bits >>> 12,
        (bits & 1) != 0,
        label.second());
  }

  int elementBytes() {
    return type == null ? 1 : type.bytes();
  }

  /** Returns the likes of "allReduce #12". */
  String name() {
    return operation.method + " #" + Integer.toUnsignedString(number);
  }

  static String disagreement(String rank, Call call, String otherRank, Call otherCall) {
    return rank
        + " called "
        + call
        + ", but "
        + otherRank
        + " called "
        + otherCall
        + ". Every rank must make the same calls, with the same count, type and operator.";
  }

  @Override
  public String toString() {
    if (operation == Operation.BARRIER) {
      return name();
    }
    return String.format(
        Locale.ROOT,
        "%s with %,d %ss%s (%s)",
        name(),
        count,
        type == null ? "byte" : type.name().toLowerCase(Locale.ROOT),
        onDevice ? " on its GPU" : "",
        op != null ? op : "root " + root);
  }

  private static int code(@Nullable Enum<?> value) {
    return value == null ? 0 : value.ordinal() + 1;
  }

  private static <E> @Nullable E decode(E[] values, int code) {
    return code == 0 ? null : values[code - 1];
  }
}
