package io.busbar.ml.internal.als;

import io.busbar.collectives.Communicator;
import io.busbar.ml.internal.rank.VariableLengthCollectives;
import io.busbar.ml.internal.stage.Checkpoints;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.commons.collections4.IteratorUtils;

/**
 * Saves and loads the users' factors after an iteration, which determine all later iterations. Each
 * rank saves its own users as one part: a header, and then chunks in which each id is followed by
 * its factor's float bits.
 */
final class FactorCheckpoint {
  private static final int CHUNK_FLOATS = 256 << 10;

  private record Header(int steps, int parts) implements Serializable {}

  private FactorCheckpoint() {}

  static void save(
      Communicator comm, Checkpoints checkpoints, FactorSide users, int numFactors, int steps) {
    int most = Math.max(1, CHUNK_FLOATS / numFactors);
    int count = users.ids.length;
    Iterator<int[]> chunks =
        IntStream.range(0, (count + most - 1) / most)
            .mapToObj(i -> IntStream.range(i * most, Math.min(count, (i + 1) * most)).toArray())
            .map(indices -> users.chunkOf(indices, numFactors))
            .iterator();
    checkpoints.save(
        comm.rank(),
        IteratorUtils.<Serializable>chainedIterator(
            List.of(new Header(steps, comm.size())).iterator(), chunks));
  }

  /**
   * Loads the factors of this rank's users, and returns how many iterations they have had. If the
   * checkpoint is missing or incomplete, it returns 0 and changes nothing. All ranks must call
   * this.
   */
  static int load(Communicator comm, Checkpoints checkpoints, FactorSide users, int numFactors) {
    Iterator<Object> first = comm.rank() == 0 ? checkpoints.load(0) : null;
    Header own = first == null ? new Header(0, 0) : (Header) first.next();
    int[] told = {own.steps, own.parts};
    comm.broadcast(told, 0);
    var header = new Header(told[0], told[1]);
    if (header.parts == 0) {
      return 0;
    }
    List<Iterator<?>> parts = new ArrayList<>();
    boolean isWhole = true;
    for (int part = comm.rank(); part < header.parts && isWhole; part += comm.size()) {
      Iterator<Object> chunks = part == 0 ? first : checkpoints.load(part);
      isWhole = chunks != null && (part == 0 || header.equals(chunks.next()));
      parts.add(chunks == null ? Collections.emptyIterator() : chunks);
    }
    if (!VariableLengthCollectives.allTrue(comm, isWhole)) {
      return 0;
    }
    Iterator<?> chunks = IteratorUtils.<Object>chainedIterator(parts);
    while (!VariableLengthCollectives.allTrue(comm, !chunks.hasNext())) {
      int[] chunk = chunks.hasNext() ? (int[]) chunks.next() : new int[0];
      int[] received =
          VariableLengthCollectives.sendRecords(
              comm, chunk, 1 + numFactors, id -> RatingsRouter.owner(id, comm.size()));
      for (int at = 0; at < received.length; at += 1 + numFactors) {
        int start = users.indexOf(received[at]) * numFactors;
        for (int j = 0; j < numFactors; j++) {
          users.factors[start + j] = Float.intBitsToFloat(received[at + 1 + j]);
        }
      }
    }
    return header.steps;
  }
}
