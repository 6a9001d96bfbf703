package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.stage.FitProgress;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The roots of a model's trees, starting at tree number {@code first}. It serves as a fit's result,
 * its checkpoint and its progress report.
 *
 * @param thresholds the thresholds that the splits' bins refer to. Only a checkpoint and a fit's
 *     first report have them.
 */
record TreeRoots(int first, List<TreeNode> roots, double[][] thresholds) implements FitProgress {
  static TreeRoots of(int first, List<TreeNode> roots) {
    return new TreeRoots(first, List.copyOf(roots), new double[0][]);
  }

  @Override
  public int steps() {
    return first + roots.size();
  }

  @Override
  public FitProgress mergeWith(@Nullable FitProgress earlier) {
    return earlier instanceof TreeRoots known
        ? new TreeRoots(
            0,
            Stream.concat(known.roots.stream().limit(first), roots.stream()).toList(),
            known.thresholds)
        : this;
  }
}
