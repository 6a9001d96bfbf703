package io.busbar.sql.internal.planner.analysis;

import io.busbar.sql.internal.planner.tree.Plans;
import java.util.IdentityHashMap;
import java.util.List;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/**
 * Estimates the size of parts of a plan before they have run. The estimates decide only how a query
 * runs, and never its result.
 */
public final class InputEstimates {

  /**
   * Spark gives a relation of unknown size the largest possible size. Anything from this size up
   * counts as 0.
   */
  private static final double UNKNOWN_BYTES = 1L << 50;

  private final IdentityHashMap<SparkPlan, Double> bytes = new IdentityHashMap<>();

  /** Returns the total bytes of the scans and finished stages below a node. */
  public double inputBytes(SparkPlan node) {
    Double known = bytes.get(node);
    if (known == null) {
      List<SparkPlan> inputs = Plans.inputs(node);
      if (node instanceof QueryStageExec stage && stage.isMaterialized()) {
        known = stage.getRuntimeStatistics().sizeInBytes().doubleValue();
      } else if (inputs.isEmpty()) {
        known =
            node.logicalLink().isEmpty()
                ? 0
                : node.logicalLink().get().stats().sizeInBytes().doubleValue();
      } else {
        known = inputs.stream().mapToDouble(this::inputBytes).sum();
      }
      known = known < UNKNOWN_BYTES ? known : 0;
      bytes.put(node, known);
    }
    return known;
  }
}
