package io.busbar.collectives.internal.communicator;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.internal.data.Elements;
import io.busbar.collectives.internal.data.Operand;
import io.busbar.collectives.internal.group.CollectiveCall;
import io.busbar.collectives.internal.operations.NumericCollectives;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;

/**
 * An allreduce of host memory that this process cannot reach. The memory's owner copies it piece by
 * piece through two slots, one while the other is being reduced. The other ranks see an ordinary
 * allreduce.
 */
public final class PiecewiseAllReduce {
  /** Enough work to repay a request to the owner. Two such slots stay in the cache. */
  private static final long MIN_PIECE_BYTES = 2 << 20;

  /** The owner of the memory. */
  public interface Copier {
    /**
     * Starts to copy the result of piece {@code piece - 2} out of slot {@code piece % 2}, and then
     * this piece in, as far as those exist. Returns what waits for that.
     */
    Runnable start(long piece);
  }

  private PiecewiseAllReduce() {}

  /** Returns the size of a slot, or 0 if this group must have its data whole. */
  public static long pieceBytes(Communicator comm) {
    long window = ((GroupCommunicator) comm).hostWindowBytes();
    return window == 0 ? 0 : (MIN_PIECE_BYTES + window - 1) / window * window;
  }

  /** When the call has ended, the last piece's result is still in its slot. */
  public static CompletableFuture<Void> start(
      Communicator comm, Data slots, long count, ReduceOp op, Copier copier) {
    Operand both = ArgumentChecks.reducible(slots, op);
    if (both.count() == 0 || both.bytes() != 2 * pieceBytes(comm) || count <= both.count()) {
      throw new IllegalArgumentException(count + " elements cannot pass through " + both + ".");
    }
    var call =
        new CollectiveCall(0, CollectiveCall.Operation.ALL_REDUCE, both.type(), op, 0, count);
    return ((GroupCommunicator) comm)
        .submit(
            ArgumentChecks.request(
                call,
                both,
                both,
                true,
                (numeric, numbered, in, out) -> run(numeric, numbered, out, op, copier)));
  }

  private static void run(
      NumericCollectives numeric, CollectiveCall call, Elements slots, ReduceOp op, Copier copier)
      throws IOException {
    long length = slots.count() / 2;
    numeric.notePayload((call.count() - slots.count()) * slots.type().bytes());
    Runnable copied = copier.start(0);
    for (long piece = 0; piece * length < call.count(); piece++) {
      copied.run();
      copied = copier.start(piece + 1);
      long count = Math.min(length, call.count() - piece * length);
      numeric.allReduceWindows(call, slots.part(piece % 2 * length, count), op);
    }
    copied.run();
  }
}
