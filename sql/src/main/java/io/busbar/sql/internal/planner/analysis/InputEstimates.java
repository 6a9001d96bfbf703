package io.busbar.sql.internal.planner.analysis;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.Plans;
import java.util.IdentityHashMap;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.PlanExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreeNodeTag;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.InMemoryFileIndex;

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

  private static final TreeNodeTag<Double> SELECTED_SHARE = new TreeNodeTag<>("busbar.selected");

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
                : node.logicalLink().get().stats().sizeInBytes().doubleValue()
                    * selectedShare(node);
      } else {
        known = inputs.stream().mapToDouble(this::inputBytes).sum();
      }
      known = known < UNKNOWN_BYTES ? known : 0;
      bytes.put(node, known);
    }
    return known;
  }

  /**
   * Returns the part of a scan's files that is in the partitions that it reads. Spark's estimate
   * allows for that only if the table is in a catalog.
   */
  private static double selectedShare(SparkPlan leaf) {
    if (!(leaf instanceof FileSourceScanExec scan)
        || scan.partitionFilters().isEmpty()
        || scan.relation().location().getClass() != InMemoryFileIndex.class) {
      return 1;
    }
    LogicalPlan logical = leaf.logicalLink().get();
    if (logical.getTagValue(SELECTED_SHARE).isEmpty()) {
      List<Expression> known =
          list(scan.partitionFilters()).stream()
              .filter(filter -> Hazard.isRepeatable(Hazard.of(filter)))
              .filter(filter -> !Expressions.any(filter, PlanExpression.class::isInstance))
              .toList();
      FileIndex files = scan.relation().location();
      double selected =
          list(files.listFiles(seq(known), seq(List.of()))).stream()
              .flatMap(partition -> list(partition.files()).stream())
              .mapToLong(FileStatusWithMetadata::getLen)
              .sum();
      logical.setTagValue(SELECTED_SHARE, selected / Math.max(1, files.sizeInBytes()));
    }
    return logical.getTagValue(SELECTED_SHARE).get();
  }
}
