package io.busbar.ml.internal.rank;

import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.LabelKind;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.feature.InstanceBlock;

/** Blocks that are in Spark's cache, as the driver knows them. */
public record CachedInput(
    JavaRDD<InstanceBlock> blocks, LabelKind labelKind, InputSummary inputSummary) {
  /** Runs a job, which puts any blocks that are missing in the cache. */
  public static CachedInput of(JavaRDD<InstanceBlock> blocks, LabelKind labelKind) {
    return new CachedInput(blocks, labelKind, InputSummary.compute(blocks, labelKind));
  }

  CachedBlocks forRanks() {
    return new CachedBlocks(blocks.id(), blocks.getStorageLevel(), inputSummary);
  }
}
