package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.loop.Progress;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The roots of a model's trees, from number {@code first} on.
 *
 * @param thresholds those that the splits' bins refer to. Only the first save of a fit has them.
 */
record Trees(int first, List<Node> roots, double[][] thresholds) implements Progress {
  static Trees of(int first, List<Node> roots) {
    return new Trees(first, List.copyOf(roots), new double[0][]);
  }

  @Override
  public int steps() {
    return first + roots.size();
  }

  @Override
  public Progress after(@Nullable Progress earlier) {
    return earlier instanceof Trees known
        ? new Trees(
            0,
            Stream.concat(known.roots.stream().limit(first), roots.stream()).toList(),
            known.thresholds)
        : this;
  }
}
