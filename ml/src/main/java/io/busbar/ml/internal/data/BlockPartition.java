package io.busbar.ml.internal.data;

import java.util.Iterator;
import java.util.List;
import org.apache.commons.collections4.iterators.LazyIteratorChain;
import org.jspecify.annotations.Nullable;

/** One partition of the input. Its blocks can be read any number of times. */
public record BlockPartition(int index, Iterable<RowBlock> blocks) {
  /**
   * Returns the blocks of all these partitions. Each is opened only when the iteration reaches it.
   */
  public static Iterable<RowBlock> chain(List<BlockPartition> parts) {
    return () ->
        new LazyIteratorChain<>() {
          @Override
          protected @Nullable Iterator<RowBlock> nextIterator(int fromOne) {
            return fromOne <= parts.size() ? parts.get(fromOne - 1).blocks.iterator() : null;
          }
        };
  }
}
