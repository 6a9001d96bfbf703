package io.busbar.sql.internal.window;

import io.busbar.sql.internal.rows.RowOperator;
import io.busbar.sql.internal.sort.SorterContext;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import scala.Tuple2;
import scala.collection.Iterator;

/** Makes the operators for one piece of a window, which go on from what the other pieces hold. */
public final class WindowPiece {
  private final int piece;

  /** In the order of the pieces. Empty pieces have none. */
  private final List<PieceSummary> summaries = new ArrayList<>();

  /**
   * Takes what {@link PieceSummarizer} has returned for all pieces, in any order. Each summary
   * comes with the index of this piece.
   */
  public WindowPiece(Iterator<Tuple2<Integer, byte[]>> encoded) {
    int own = 0;
    while (encoded.hasNext()) {
      Tuple2<Integer, byte[]> summary = encoded.next();
      own = summary._1();
      summaries.add(PieceSummary.decode(summary._2()));
    }
    piece = own;
    summaries.sort(Comparator.comparingInt(PieceSummary::piece));
  }

  public RowOperator offsets(OffsetWindow.Spec spec) {
    return new OffsetWindow(
        spec,
        summaries.stream()
            .filter(other -> other.piece() < piece)
            .flatMap(other -> other.tail().stream())
            .toList(),
        summaries.stream()
            .filter(other -> other.piece() > piece)
            .flatMap(other -> other.head().stream())
            .toList());
  }

  /** {@code group} is the position of the functions in {@link PieceSummarizer.Spec#running}. */
  public RowOperator running(RunningWindow.Factory spec, int group, SorterContext context) {
    return new RunningWindow(spec, new Continued(spec, group), context);
  }

  private final class Continued implements RunningWindow.Functions {
    private final RunningWindow.Functions own;
    private final boolean needsWholePartition;
    private final int group;
    private long partitions;
    private boolean ended;

    Continued(RunningWindow.Factory spec, int group) {
      own = spec.functions().create();
      needsWholePartition = spec.frameEnd() == RunningWindow.FrameEnd.PARTITION;
      this.group = group;
    }

    @Override
    public void startPartition() {
      own.startPartition();
      if (partitions++ == 0) {
        mergePieces(PieceSummary::first, piece);
      }
    }

    /**
     * All pieces merge the same states in the same order, so even a floating-point total is equal
     * in all.
     */
    @Override
    public void evaluate() {
      if (needsWholePartition && (partitions == 1 || ended)) {
        own.startPartition();
        mergePieces(ended ? PieceSummary::last : PieceSummary::first, Integer.MAX_VALUE);
      }
      own.evaluate();
    }

    /** Merges what the pieces before {@code end} have of this piece's first or last partition. */
    private void mergePieces(Function<PieceSummary, PieceSummary.Edge> edge, int end) {
      byte[] partition =
          edge.apply(
                  summaries.stream()
                      .filter(summary -> summary.piece() == piece)
                      .findFirst()
                      .orElseThrow())
              .partition();
      summaries.stream()
          .filter(summary -> summary.piece() < end)
          .flatMap(summary -> summary.stateOf(partition, group).stream())
          .forEach(own::merge);
    }

    @Override
    public void onEnd() {
      ended = true;
    }

    @Override
    public void update(UnsafeRow row) {
      own.update(row);
    }

    @Override
    public byte[] save() {
      return own.save();
    }

    @Override
    public void merge(byte[] later) {
      own.merge(later);
    }

    @Override
    public UnsafeRow withValues(UnsafeRow row) {
      return own.withValues(row);
    }
  }
}
