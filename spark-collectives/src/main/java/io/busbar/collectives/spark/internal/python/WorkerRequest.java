package io.busbar.collectives.spark.internal.python;

import java.util.Objects;

/**
 * What a worker asks. Requests count from 1, in this order, as in {@code
 * busbar.collectives._requests}.
 *
 * <p>The words of a collective are its number if it is asynchronous, or 0; its type, operator, and
 * root or peer; and then three operands: its input, its output, and counts. An operand is three
 * words: the name of some {@link WorkerMemory}, an offset in bytes, and a count, or -1 for none.
 */
enum WorkerRequest {
  /**
   * This and the next two reply with a number, the rank, the size, the bytes of a piece for {@link
   * #ALL_REDUCE_PIECES} or 0, and the GPU's UUID.
   */
  OPEN,
  /** Takes a communicator's number, a color and a key. */
  SPLIT,
  /** Takes a rank and a size, and a name as its text. */
  OPEN_NAMED,
  CLOSE,
  /** Takes the reason as its text. */
  ABORT,
  /** Takes a size, and replies with a name, an offset, and CUDA's handle as its text. */
  ALLOCATE_DEVICE,
  FREE_DEVICE,
  BARRIER,
  ALL_REDUCE,
  BROADCAST,
  REDUCE,
  SCAN,
  ALL_GATHER,
  REDUCE_SCATTER,
  GATHER,
  SCATTER,
  /** Has the counts of both sides, one after the other. */
  ALL_TO_ALL,
  SEND,
  RECEIVE,
  /** This and the next three are asynchronous, and have parts for their input and result. */
  BROADCAST_OBJECT,
  ALL_GATHER_OBJECTS,
  ALL_REDUCE_OBJECT,
  /** Has the length in place of a root. Its parts are the indices and the values. */
  ALL_REDUCE_SPARSE,
  /** Is asynchronous. It has the array's count in place of a root, and two slots as its input. */
  ALL_REDUCE_PIECES,
  /**
   * Waits for the next of the {@link AsyncResults}, and says that the last one's piece is copied.
   */
  NEXT,
  /** Takes an operand, and writes that result's parts there. */
  FETCH,
  /** Takes an operand with the merged object. */
  MERGED,
  /** Takes the reason as its text. */
  MERGE_FAILED;

  private static final WorkerRequest[] ALL = values();

  static WorkerRequest numbered(long number) {
    return ALL[(int) Objects.checkIndex(number - 1, ALL.length)];
  }
}
