package io.busbar.ml.internal.solver;

import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.loop.IterationState;
import io.busbar.ml.internal.loop.Solver;
import io.busbar.ml.internal.loop.TrainingData;
import io.busbar.ml.internal.pass.Centroids;
import io.busbar.ml.internal.pass.ClusterPass;
import io.busbar.ml.internal.stage.FitPaused;
import io.busbar.ml.internal.stage.FitStep;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * Trains k-means by Lloyd's algorithm. The result has the centroids, concatenated, and the cost at
 * each step.
 */
public record LloydSolver(
    int width, boolean cosine, KMeansInitializer initializer, StoppingCriteria stopping)
    implements Solver<IterationState> {
  /** The centroids, their scores' weights, the sums' compensation terms, and copies in messages. */
  private static final int COPIES = 5;

  @Override
  public long stateBytes() {
    return (long) COPIES * Double.BYTES * width * initializer.candidates();
  }

  @Override
  public IterationState run(TrainingData rows) {
    Iterator<Object> checkpoint = rows.checkpoints().load(0);
    IterationState resumed =
        checkpoint != null ? (IterationState) checkpoint.next() : rows.resumed();
    double[] centroids =
        resumed != null ? resumed.point().clone() : initializer.centroids(rows, width, cosine);
    List<Double> costs = new ArrayList<>();
    if (resumed != null) {
      DoubleStream.of(resumed.history()).forEach(costs::add);
    }
    var pass = new ClusterPass(centroids.length / width, width, cosine, false);
    for (boolean moving = true; moving && costs.size() < stopping.maxIter(); ) {
      rows.reportProgress(() -> IterationState.of(centroids, costs));
      var step =
          new FitStep(
              costs.size(),
              stopping.maxIter(),
              costs.isEmpty() ? Double.NaN : costs.get(costs.size() - 1));
      if ((resumed == null || costs.size() > resumed.steps()) && rows.checkpoints().isDue(step)) {
        rows.checkpoints().save(0, List.of(IterationState.of(centroids, costs)).iterator());
        throw new FitPaused();
      }
      double[] sum = rows.sum(pass, centroids);
      costs.add(sum[pass.costAt()]);
      moving = false;
      for (int k = 0; k < pass.count(); k++) {
        double weight = sum[pass.weightsAt() + k];
        moving |= weight > 0 && move(centroids, sum, k * width, weight) > stopping.tolerance();
      }
    }
    return IterationState.of(centroids, costs);
  }

  /** Moves a centroid to the mean of its rows, and returns the distance that it moved. */
  private double move(double[] centroids, double[] sum, int start, double weight) {
    int end = start + width;
    for (int i = start; i < end; i++) {
      sum[i] /= weight;
    }
    double divisor = cosine ? Math.sqrt(Centroids.squaredLength(sum, start, end)) : 1;
    FallbackToMllib.unless(divisor > 0, "a cluster's mean is zero, so it has no cosine distance");
    double oldLength = Math.sqrt(Centroids.squaredLength(centroids, start, end));
    double squares = 0;
    double product = 0;
    for (int i = start; i < end; i++) {
      double mean = sum[i] / divisor;
      squares += (mean - centroids[i]) * (mean - centroids[i]);
      product += mean * centroids[i];
      centroids[i] = mean;
    }
    return cosine ? 1 - product / oldLength : Math.sqrt(squares);
  }
}
