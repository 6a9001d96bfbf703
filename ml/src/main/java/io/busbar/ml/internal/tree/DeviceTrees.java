package io.busbar.ml.internal.tree;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.device.TaskGpu;
import java.util.Arrays;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.function.LongConsumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * The passes that grow trees on a GPU. The row indices stay there, and the host learns only each
 * node's counts and sums. The histograms are bit for bit the CPU's. The nodes must have their pass
 * indices, and calls must be inside {@link TaskGpu#tryRun}.
 */
final class DeviceTrees {
  private static final Kernel HISTOGRAMS = kernel("tree_histograms");
  private static final Kernel DIVIDE = kernel("tree_divide");

  /** How many rows one thread block adds to a histogram. */
  private static final int JOB_ROWS = 2048;

  private static final int LAUNCH_JOBS = 1 << 14;
  private static final int LAUNCH_RESULTS = 1 << 19;

  // The fields of the structs Job and Column in trees.cu.
  private static final int JOB_FIELDS = 4;
  private static final int JOB_NODE = 1;
  private static final int COLUMN_FIELDS = 3;

  private enum BufferKey {
    JOBS,
    COLUMNS,
    HISTOGRAM,
    SPLITS,
    WORDS,
    RESULTS
  }

  private final TaskGpu gpu;
  private final DevicePages pages;
  private final TreeConfig config;
  private final Binner binner;
  private final List<LearningNode> nodes;
  private final int maxBinCount;
  private int[] jobs = {};
  private int jobCount;

  DeviceTrees(
      TaskGpu gpu, DevicePages pages, TreeConfig config, Binner binner, List<LearningNode> nodes) {
    this.gpu = gpu;
    this.pages = pages;
    this.config = config;
    this.binner = binner;
    this.nodes = nodes;
    maxBinCount = IntStream.of(binner.counts).max().orElseThrow();
  }

  /** Returns a device buffer that starts with the layout's histograms. */
  PooledBuffer histograms(int[] trees, HistogramLayout layout, BinStatistics stats) {
    PooledBuffer histogram = gpu.zeros(BufferKey.HISTOGRAM, layout.length());
    long[] own = {
      putColumns(layout, stats),
      layout.node(0).features.length,
      (long) maxBinCount * stats.count(),
      stats.classes(),
      stats.weighted() ? 1 : 0,
      Double.doubleToRawLongBits(stats.weightScale()),
      Double.doubleToRawLongBits(stats.labelScale()),
      histogram.address()
    };
    inLaunches(
        trees,
        JOB_ROWS,
        LAUNCH_JOBS,
        address -> gpu.launchBlocks(HISTOGRAMS, jobCount, pages.arguments(address, jobCount, own)));
    return histogram;
  }

  /** As {@link BinnedRows#split}. */
  double[] split(int[] trees, List<LearningNode> parents) {
    int pair = 2 * config.sumCount();
    double[] sums = new double[parents.size() * pair];
    long[] splits = putSplits(parents);
    IntStream.Builder lefts = IntStream.builder();
    inLaunches(
        trees,
        BinnedPage.MAX_ROWS,
        Math.max(1, Math.min(LAUNCH_JOBS, LAUNCH_RESULTS / (1 + pair))),
        address -> {
          double[] results = new double[jobCount * (1 + pair)];
          long bytes = (long) results.length * Double.BYTES;
          long out = gpu.buffer(BufferKey.RESULTS, bytes).address();
          gpu.launchBlocks(
              DIVIDE,
              jobCount,
              pages.arguments(address, jobCount, splits[0], splits[1], config.classes(), out));
          gpu.download(out, results, 0, bytes);
          for (int job = 0, at = 0; job < jobCount; job++) {
            lefts.add((int) results[at++]);
            for (int i = 0; i < pair; i++) {
              sums[jobs[job * JOB_FIELDS + JOB_NODE] * pair + i] += results[at++];
            }
          }
        });
    PrimitiveIterator.OfInt leftCounts = lefts.build().iterator();
    for (NodeRanges[] ofPage : pages.ranges) {
      for (int tree : trees) {
        ofPage[tree] =
            ofPage[tree].afterSplits(
                nodes,
                nodes.size(),
                (node, from, to) -> from == to ? to : from + leftCounts.nextInt());
      }
    }
    return sums;
  }

  /**
   * Cuts the nodes' ranges into jobs, one for each thread block. It uploads them in batches, and
   * calls {@code launch} with each batch's address.
   */
  private void inLaunches(int[] trees, int jobRows, int maxJobs, LongConsumer launch) {
    jobs = jobs.length == 0 ? new int[LAUNCH_JOBS * JOB_FIELDS] : jobs;
    Runnable flush =
        () -> {
          launch.accept(
              gpu.put(BufferKey.JOBS, jobs, (long) jobCount * JOB_FIELDS * Integer.BYTES));
          jobCount = 0;
        };
    for (int number = 0; number < pages.ranges.length; number++) {
      for (int tree : trees) {
        int page = number;
        pages.ranges[page][tree].forEachInPass(
            nodes,
            (node, start, end) -> {
              for (int from = start; from < end; from += jobRows) {
                int at = jobCount++ * JOB_FIELDS;
                jobs[at] = page;
                jobs[at + JOB_NODE] = node.passIndex;
                jobs[at + 2] = pages.treeOffsets[page][tree] + from;
                jobs[at + 3] = Math.min(jobRows, end - from);
                if (jobCount == maxJobs) {
                  flush.run();
                }
              }
            });
      }
    }
    if (jobCount > 0) {
      flush.run();
    }
  }

  private long putColumns(HistogramLayout layout, BinStatistics stats) {
    int[] columns = new int[layout.nodes().size() * layout.node(0).features.length * COLUMN_FIELDS];
    for (int passIndex = 0, at = 0; passIndex < layout.nodes().size(); passIndex++) {
      int[] features = layout.node(passIndex).features;
      for (int j = 0; j < features.length; j++) {
        columns[at++] = features[j];
        columns[at++] = layout.starts(passIndex)[j];
        columns[at++] = binner.counts[features[j]] * stats.count();
      }
    }
    return gpu.put(BufferKey.COLUMNS, columns);
  }

  /**
   * Uploads the splits, and returns two addresses: that of the splits, and that of their bit sets
   * of categories.
   */
  private long[] putSplits(List<LearningNode> parents) {
    IntStream.Builder splits = IntStream.builder();
    LongStream.Builder words = LongStream.builder();
    int wordCount = 0;
    for (LearningNode parent : parents) {
      TreeNode.Split split = requireNonNull(parent.treeNode.split);
      splits.add(split.feature()).add(split.bin()).add(split.categories() == null ? -1 : wordCount);
      if (split.categories() != null) {
        int length = binner.counts[split.feature()] / Long.SIZE + 1;
        LongStream.of(Arrays.copyOf(split.categories().toLongArray(), length)).forEach(words);
        wordCount += length;
      }
    }
    return new long[] {
      gpu.put(BufferKey.SPLITS, splits.build().toArray()),
      gpu.put(BufferKey.WORDS, words.build().toArray())
    };
  }

  private static Kernel kernel(String name) {
    return new Kernel(DeviceTrees.class, "trees.ptx", name);
  }
}
