package io.busbar.collectives.internal.group;

import io.busbar.collectives.ReduceOp;
import io.busbar.memory.DataType;
import io.busbar.transport.internal.MessageLabel;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The signature of one call. It travels as the label of every message, so that ranks that disagree
 * can say how.
 *
 * @param number counts a communicator's collectives, or its sends to or receives from a rank, from
 *     1
 * @param argument the root; the other rank of a send or receive; or a hash of uneven block sizes
 * @param count {@link #VARIES} if the ranks may differ in it; each message then has its own
 */
@SuppressWarnings("EnumOrdinal") // Every rank runs the same jar, and nothing is stored.
public record CollectiveCall(
    int number,
    Operation operation,
    @Nullable DataType type,
    @Nullable ReduceOp op,
    int argument,
    long count)
    implements Serializable {
  public static final long VARIES = -1;
  public static final int MAX_ARGUMENT = (1 << 20) - 1;

  /** The methods of a communicator. */
  public enum Operation {
    BARRIER("barrier", false),
    ALL_REDUCE("allReduce", false),
    BROADCAST("broadcast", true),
    REDUCE("reduce", true),
    SCAN("scan", false),
    ALL_GATHER("allGather", false),
    REDUCE_SCATTER("reduceScatter", false),
    GATHER("gather", true),
    SCATTER("scatter", true),
    ALL_TO_ALL("allToAll", false),
    SEND("send", false),
    RECEIVE("receive", false),
    ALL_REDUCE_SPARSE("allReduceSparse", false),
    ALL_REDUCE_OBJECT("allReduceObject", false),
    BROADCAST_OBJECT("broadcastObject", true),
    ALL_GATHER_OBJECTS("allGatherObjects", false),
    SPLIT("split", false);

    private final String method;
    private final boolean rooted;

    Operation(String method, boolean rooted) {
      this.method = method;
      this.rooted = rooted;
    }

    public boolean isPointToPoint() {
      return this == SEND || this == RECEIVE;
    }

    @Override
    public String toString() {
      return method;
    }
  }

  /**
   * Returns the label of a step of so many elements. From the top bit, it has 31 bits of number, 20
   * of argument, 5 of operation, 4 of type and 4 of op. A receive expects the label of a send.
   */
  public MessageLabel label(long stepCount) {
    boolean direct = operation.isPointToPoint();
    return new MessageLabel(
        (long) number << 33
            | (direct ? 0 : (long) argument << 13)
            | (direct ? Operation.SEND : operation).ordinal() << 8
            | code(type) << 4
            | code(op),
        count == VARIES ? stepCount : count);
  }

  public static CollectiveCall of(MessageLabel label) {
    long bits = label.first();
    return new CollectiveCall(
        (int) (bits >>> 33),
        Operation.values()[(int) (bits >>> 8 & 31)],
        decode(DataType.values(), (int) (bits >>> 4 & 15)),
        decode(ReduceOp.values(), (int) (bits & 15)),
        (int) (bits >>> 13 & MAX_ARGUMENT),
        label.second());
  }

  public CollectiveCall numbered(int newNumber) {
    return new CollectiveCall(newNumber, operation, type, op, argument, count);
  }

  /** Returns this call with the count that the label of one of its steps has. */
  public CollectiveCall atStep(long stepCount) {
    return new CollectiveCall(
        number, operation, type, op, argument, count == VARIES ? stepCount : count);
  }

  /** Returns a name such as "allReduce #12". */
  public String name() {
    return operation + " #" + Integer.toUnsignedString(number);
  }

  public static String disagreement(
      String rank, CollectiveCall call, String otherRank, CollectiveCall otherCall) {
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
    List<String> details = new ArrayList<>();
    if (op != null) {
      details.add(op.name());
    }
    if (operation.rooted) {
      details.add("root " + argument);
    } else if (argument != 0 && !operation.isPointToPoint()) {
      details.add("uneven counts with hash " + Integer.toHexString(argument));
    }
    String amount = count == VARIES ? "" : String.format(Locale.ROOT, "%,d ", count);
    return name()
        + (type == null ? "" : " with " + amount + type.name().toLowerCase(Locale.ROOT) + "s")
        + (details.isEmpty() ? "" : " (" + String.join(", ", details) + ")");
  }

  private static int code(@Nullable Enum<?> value) {
    return value == null ? 0 : value.ordinal() + 1;
  }

  private static <E> @Nullable E decode(E[] values, int code) {
    return code == 0 ? null : values[code - 1];
  }
}
