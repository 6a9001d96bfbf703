package io.busbar.ml.internal.tree;

import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.device.Accelerator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Fills the histograms of dense pages on the GPU, with the CPU's very bits. Bins go there once, and
 * targets once for each tree. A pass sends only which rows each node has.
 */
final class DeviceHistograms {
  private static final Kernel KERNEL =
      new Kernel(DeviceHistograms.class, "trees.ptx", "tree_histograms");

  /** The rows that one block of threads takes. */
  private static final int JOB_ROWS = 2048;

  private static final int LAUNCH_ROWS = 1 << 20;
  private static final int LAUNCH_JOBS = 1 << 16;

  // The fields of the structures in trees.cu.
  private static final int PAGE_FIELDS = 3;
  private static final int JOB_FIELDS = 4;
  private static final int COLUMN_FIELDS = 3;

  private enum Use {
    PAGES,
    JOBS,
    ENTRIES,
    COLUMNS,
    HISTOGRAM,
    BINS,
    WEIGHTS,
    TARGETS
  }

  private final Accelerator gpu;
  private final BinnedRows rows;
  private final long[] pages;

  /** The planting that each page's targets are from. */
  private final int[] plantings;

  private int[] entries = {};
  private int[] jobs = {};
  private int entryCount;
  private int jobCount;
  private int rowBytes;

  DeviceHistograms(Accelerator gpu, BinnedRows rows) {
    this.gpu = gpu;
    this.rows = rows;
    pages = new long[rows.pageCount() * PAGE_FIELDS];
    plantings = new int[rows.pageCount()];
  }

  /** Returns memory that starts with the layout's cells, or null if the CPU must fill them. */
  @Nullable PooledBuffer fill(Layout layout, Cells cells) {
    return rows.sparse ? null : gpu.attempt(() -> fillOrThrow(layout, cells));
  }

  private PooledBuffer fillOrThrow(Layout layout, Cells cells) {
    if (entries.length == 0) {
      entries = new int[LAUNCH_ROWS + JOB_ROWS];
      jobs = new int[LAUNCH_JOBS * JOB_FIELDS];
    }
    PooledBuffer histogram = gpu.zeros(Use.HISTOGRAM, layout.length());
    long columns = putColumns(layout, cells);
    Runnable launch =
        () -> {
          gpu.run(
              KERNEL,
              jobCount,
              gpu.put(Use.PAGES, pages, (long) pages.length * Long.BYTES),
              gpu.put(Use.JOBS, jobs, (long) jobCount * JOB_FIELDS * Integer.BYTES),
              jobCount,
              gpu.put(Use.ENTRIES, entries, (long) entryCount * Integer.BYTES),
              columns,
              layout.bud(0).features.length,
              rowBytes,
              rowBytes > rows.bins.counts.length ? 1 : 0,
              cells.classes(),
              cells.weighted() ? 1 : 0,
              Double.doubleToRawLongBits(cells.weightScale()),
              Double.doubleToRawLongBits(cells.labelScale()),
              histogram.address());
          jobCount = 0;
          entryCount = 0;
        };
    rows.forRuns(
        layout.buds(),
        (number, page, targets, bag, slot, start, end) -> {
          putPage(number, (DensePage) page, targets);
          for (int from = start; from < end; from += JOB_ROWS) {
            addJob(number, slot, bag, from, Math.min(end, from + JOB_ROWS));
            if (entryCount >= LAUNCH_ROWS || jobCount == LAUNCH_JOBS) {
              launch.run();
            }
          }
        });
    if (jobCount > 0) {
      launch.run();
    }
    return histogram;
  }

  private long putColumns(Layout layout, Cells cells) {
    int[] columns = new int[layout.buds().size() * layout.bud(0).features.length * COLUMN_FIELDS];
    for (int slot = 0, at = 0; slot < layout.buds().size(); slot++) {
      int[] features = layout.bud(slot).features;
      for (int j = 0, end = 0; j < features.length; j++) {
        end += rows.bins.counts[features[j]] * cells.count();
        columns[at++] = features[j];
        columns[at++] = layout.starts(slot)[j];
        columns[at++] = end;
      }
    }
    return gpu.put(Use.COLUMNS, columns, (long) columns.length * Integer.BYTES);
  }

  private void putPage(int number, DensePage page, double[] targets) {
    if (plantings[number] == rows.plantings()) {
      return;
    }
    int at = number * PAGE_FIELDS;
    long doubles = (long) page.rows() * Double.BYTES;
    if (plantings[number] == 0) {
      rowBytes = page.rowBytes;
      pages[at] = gpu.put(List.of(Use.BINS, number), page.bins, page.bins.length);
      pages[at + 1] =
          rows.weighted ? gpu.put(List.of(Use.WEIGHTS, number), page.weights, doubles) : 0;
    }
    pages[at + 2] = gpu.put(List.of(Use.TARGETS, number), targets, doubles);
    plantings[number] = rows.plantings();
  }

  private void addJob(int page, int slot, Bag bag, int from, int to) {
    int at = jobCount++ * JOB_FIELDS;
    jobs[at] = page;
    jobs[at + 1] = slot;
    jobs[at + 2] = entryCount;
    jobs[at + 3] = to - from;
    for (int i = from; i < to; i++) {
      entries[entryCount + i - from] = bag.times(bag.order[i]) << 16 | bag.order[i];
    }
    entryCount += to - from;
  }
}
