package io.busbar.ml.internal.rank;

import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.LabelKind;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.feature.InstanceBlock;

/** The driver's handle on a fit's input, once its blocks are in Spark's cache. */
public record CachedInput(
    JavaRDD<InstanceBlock> blocks, LabelKind labelKind, InputSummary inputSummary) {
  /** Runs the job that summarizes the blocks, which also caches any that are missing. */
  public static CachedInput of(JavaRDD<InstanceBlock> blocks, LabelKind labelKind) {
    return new CachedInput(blocks, labelKind, InputSummary.compute(blocks, labelKind));
  }

  CachedBlocks forRanks() {
    return new CachedBlocks(blocks.id(), blocks.getStorageLevel(), inputSummary);
  }
}
