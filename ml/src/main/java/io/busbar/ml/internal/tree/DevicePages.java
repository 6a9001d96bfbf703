package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.device.TaskGpu;
import java.util.Arrays;
import java.util.List;
import org.apache.commons.lang3.ArrayUtils;

/**
 * The GPU's copies of dense pages and their {@link BaggedRows}, in the layout that {@code trees.cu}
 * reads. Bins and weights are uploaded once, and targets and samples whenever new trees start. Use
 * it only inside {@link TaskGpu#tryRun}.
 */
final class DevicePages {
  // The fields of the struct Page in trees.cu.
  private static final int BINS = 0;
  private static final int WEIGHTS = 1;
  private static final int TARGETS = 2;
  private static final int ENTRIES = 3;
  private static final int SCRATCH = 4;
  private static final int FIELDS = 5;

  /**
   * The ranges of each page and tree. While the GPU splits nodes, these are newer than the host's.
   */
  final NodeRanges[][] ranges;

  /** For each page and tree: the index of the tree's first entry among the page's entries. */
  final int[][] treeOffsets;

  private final TaskGpu gpu;
  private final int width;
  private final long[] fields;
  private int[] entries = {};
  private int rowBytes;
  private long address;

  DevicePages(TaskGpu gpu, int count, int width) {
    this.gpu = gpu;
    this.width = width;
    fields = new long[count * FIELDS];
    ranges = new NodeRanges[count][];
    treeOffsets = new int[count][];
  }

  /** Uploads a page whose trees have just started. It must be called for all pages, in order. */
  void uploadPage(int number, DensePage page, RowState state, boolean weighted) {
    if (fields[number * FIELDS + BINS] == 0) {
      rowBytes = page.rowBytes;
      put(number, BINS, page.bins, page.bins.length);
      if (weighted) {
        put(number, WEIGHTS, page.weights, (long) page.rows() * Double.BYTES);
      }
    }
    put(number, TARGETS, state.targets(page), (long) page.rows() * Double.BYTES);
    ranges[number] =
        Arrays.stream(state.baggedRows).map(bagged -> bagged.ranges).toArray(NodeRanges[]::new);
    treeOffsets[number] = new int[state.baggedRows.length];
    int most = page.rows() * state.baggedRows.length;
    entries = entries.length < most ? new int[most] : entries;
    int count = 0;
    for (int tree = 0; tree < state.baggedRows.length; tree++) {
      treeOffsets[number][tree] = count;
      BaggedRows bagged = state.baggedRows[tree];
      for (char row : bagged.rowIndices) {
        entries[count++] = bagged.sampleCount(row) << 16 | row;
      }
    }
    fields[number * FIELDS + SCRATCH] =
        gpu.buffer(List.of(number, SCRATCH), (long) most * Integer.BYTES).address();
    put(number, ENTRIES, entries, (long) count * Integer.BYTES);
    if (number == ranges.length - 1) {
      address = gpu.put(this, fields);
    }
  }

  /** Updates a page's {@link BaggedRows} from the GPU's copy. */
  void download(int number, RowState state) {
    for (int tree = 0; tree < state.baggedRows.length; tree++) {
      BaggedRows bagged = state.baggedRows[tree];
      long from =
          fields[number * FIELDS + ENTRIES] + (long) treeOffsets[number][tree] * Integer.BYTES;
      gpu.download(from, entries, 0, (long) bagged.rowIndices.length * Integer.BYTES);
      for (int i = 0; i < bagged.rowIndices.length; i++) {
        bagged.rowIndices[i] = (char) entries[i];
      }
      bagged.ranges = ranges[number][tree];
    }
  }

  /** Returns a kernel's arguments: those that both kernels start with, and then {@code others}. */
  long[] arguments(long jobs, int jobCount, long... others) {
    long[] common = {address, jobs, jobCount, rowBytes, rowBytes > width ? 1 : 0};
    return ArrayUtils.addAll(common, others);
  }

  private void put(int number, int field, Object array, long bytes) {
    fields[number * FIELDS + field] = gpu.put(List.of(number, field), array, bytes);
  }
}
