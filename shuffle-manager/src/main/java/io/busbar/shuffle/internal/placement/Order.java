package io.busbar.shuffle.internal.placement;

import io.busbar.shuffle.internal.store.MapOutputId;
import io.busbar.shuffle.internal.store.OutputSummary;
import io.busbar.transport.internal.Peer;
import java.io.Serializable;

/** A message from the driver to an executor. */
public sealed interface Order extends Serializable {
  /** Copy an output from another executor, which may still be writing it. */
  record Pull(OutputSummary output, Peer source) implements Order {}

  /** Copy an output from the object in the storage that {@code uploader} wrote. */
  record Restore(OutputSummary output, String folder, String uploader) implements Order {}

  /** Write an output to the storage. */
  record Upload(OutputSummary output, String folder) implements Order {}

  /** The output has its copies, or cannot get them now, so its map task may end. */
  record Settled(MapOutputId id) implements Order {}

  /** Delete a copy that a reader could not read. There is another. */
  record Drop(MapOutputId id) implements Order {}

  /** Delete what has arrived of a shuffle that was removed. */
  record Forget(int shuffleId) implements Order {}

  /** Report the outputs that the driver has not yet been told of. */
  record ListOutputs() implements Order {}

  /** Start the hand-over, because Spark is removing this executor. */
  record Leave() implements Order {}
}
