package io.busbar.ml.internal.loop;

import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.Target;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.feature.InstanceBlock;

/** Blocks that are in Spark's cache, as the driver knows them. */
public record CachedInput(JavaRDD<InstanceBlock> blocks, Target target, Census census) {
  /** Runs a job, which puts any blocks that are missing in the cache. */
  public static CachedInput of(JavaRDD<InstanceBlock> blocks, Target target) {
    return new CachedInput(blocks, target, Census.take(blocks, target));
  }

  CachedBlocks forRanks() {
    return new CachedBlocks(blocks.id(), blocks.getStorageLevel(), census);
  }
}
