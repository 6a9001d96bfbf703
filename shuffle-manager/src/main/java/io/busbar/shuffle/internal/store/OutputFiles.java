package io.busbar.shuffle.internal.store;

import java.io.File;
import java.io.IOException;

/**
 * The files of one map output.
 *
 * @param index Spark's index file, or the data file itself
 * @param indexPosition the offset of the index in that file
 */
record OutputFiles(DiskCache.CachedFile data, DiskCache.CachedFile index, long indexPosition) {
  /** Busbar's own file, whose index follows its blocks. */
  static OutputFiles ofBusbarFile(DiskCache cache, File file, long dataBytes) {
    DiskCache.CachedFile both = cache.of(file);
    return new OutputFiles(both, both, dataBytes);
  }

  static OutputFiles ofSparkFiles(DiskCache cache, ShuffleFiles.Durable files) {
    return new OutputFiles(cache.of(files.data()), cache.of(files.index()), 0);
  }

  long offset(int partitions, int partition) throws IOException {
    return index.offset(indexPosition, partitions + 1, partition);
  }

  void stopCaching() {
    data.stopCaching();
    index.stopCaching();
  }
}
