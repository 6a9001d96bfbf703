package io.busbar.ml.internal.als;

import io.busbar.collectives.Data;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.device.TaskGpu;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Solves for the rows of a page on the GPU. Its ratings stay there if there is room. */
final class DeviceAlsSolver {
  private static final Kernel KERNEL = new Kernel(DeviceAlsSolver.class, "als.ptx", "als_solve");

  /** The longest factor whose equations fit in a block's shared memory. */
  private static final int MAX_FACTORS = 64;

  /** A longer row is summed in parts, since one block of threads would hold up all others. */
  private static final int JOB_RATINGS = 2048;

  private static final int JOB_FIELDS = 3;

  private enum BufferKey {
    JOBS,
    SOURCES,
    RATINGS,
    FACTORS,
    OWN_FACTORS,
    BASE_SUMS,
    SOLUTIONS,
    PARTS
  }

  /**
   * What the GPU has made of a page.
   *
   * @param factors those of each row that has no parts; NaN if its equations are singular
   * @param firstParts where each row's parts start, and the last's end
   * @param parts sums for {@link AlsNormalEquations#addPacked}, each followed by what the penalty
   *     counts
   */
  record Solved(float[] factors, int[] firstParts, double[] parts) {}

  private final TaskGpu gpu;
  private final AlsConfig config;
  private long factorsAddress;

  DeviceAlsSolver(TaskGpu gpu, AlsConfig config) {
    this.gpu = gpu;
    this.config = config;
  }

  /** Says that the next page's factors are not those of the last. */
  void forgetFactors() {
    factorsAddress = 0;
  }

  /** Returns where the next pages' factors must be gathered, or null if that is on the CPU. */
  @Nullable Data gatherBuffer(int floats) {
    if (!isSupported()) {
      return null;
    }
    return gpu.tryRun(
        () -> {
          PooledBuffer room = gpu.buffer(BufferKey.FACTORS, (long) floats * Float.BYTES);
          factorsAddress = room.address();
          return Data.of(room, DataType.FLOAT).slice(0, floats);
        });
  }

  /** Returns a copy on the GPU, or null if that has failed. */
  @Nullable Data ownFactors(float[] factors) {
    return gpu.tryRun(
        () -> {
          PooledBuffer copy =
              gpu.buffer(BufferKey.OWN_FACTORS, (long) factors.length * Float.BYTES);
          gpu.put(BufferKey.OWN_FACTORS, factors);
          return Data.of(copy, DataType.FLOAT).slice(0, factors.length);
        });
  }

  int partLength() {
    return config.numFactors() * (config.numFactors() + 3) / 2 + 1;
  }

  /**
   * Returns null if the CPU must solve.
   *
   * @param pageKey the same for this page in every step
   * @param continued whether its first row began in the page before
   */
  @Nullable Solved solve(
      Object pageKey, RatingsPage page, boolean continued, float[] factors, double[] baseSums) {
    return !isSupported() || page.rows().length == 0
        ? null
        : gpu.tryRun(() -> solveOrThrow(pageKey, page, continued, factors, baseSums));
  }

  private boolean isSupported() {
    return !config.nonNegative() && config.numFactors() <= MAX_FACTORS;
  }

  private Solved solveOrThrow(
      Object pageKey, RatingsPage page, boolean continued, float[] factors, double[] baseSums) {
    if (factorsAddress == 0) {
      factorsAddress = gpu.put(BufferKey.FACTORS, factors);
    }
    int rows = page.rows().length;
    int[] firstParts = new int[rows + 1];
    int[] jobs = jobsOf(page, continued, firstParts);
    var solved =
        new Solved(
            new float[rows * config.numFactors()],
            firstParts,
            new double[firstParts[rows] * partLength()]);
    long factorBytes = (long) solved.factors.length * Float.BYTES;
    long partBytes = (long) solved.parts.length * Double.BYTES;
    long solutions = gpu.buffer(BufferKey.SOLUTIONS, factorBytes).address();
    long parts = gpu.buffer(BufferKey.PARTS, partBytes).address();
    gpu.launchBlocks(
        KERNEL,
        jobs.length / JOB_FIELDS,
        gpu.put(BufferKey.JOBS, jobs),
        jobs.length / JOB_FIELDS,
        uploadOnce(BufferKey.SOURCES, pageKey, page.sources(), page),
        uploadOnce(BufferKey.RATINGS, pageKey, page.ratings(), page),
        factorsAddress,
        config.numFactors(),
        gpu.put(BufferKey.BASE_SUMS, baseSums),
        AlsNormalEquations.strideOf(config.numFactors()),
        config.implicit() ? 1 : 0,
        Double.doubleToRawLongBits(config.alpha()),
        Double.doubleToRawLongBits(config.regParam()),
        solutions,
        parts);
    gpu.download(solutions, solved.factors, 0, factorBytes);
    gpu.download(parts, solved.parts, 0, partBytes);
    return solved;
  }

  private static int[] jobsOf(RatingsPage page, boolean continued, int[] firstParts) {
    IntStream.Builder jobs = IntStream.builder();
    int last = page.rows().length - 1;
    for (int row = 0, parts = 0; row <= last; firstParts[++row] = parts) {
      int first = page.starts()[row];
      int end = page.starts()[row + 1];
      boolean whole =
          end - first <= JOB_RATINGS
              && !(row == 0 && continued)
              && !(row == last && page.lastRowContinues());
      for (; first < end; first += JOB_RATINGS) {
        jobs.add(first).add(Math.min(end, first + JOB_RATINGS)).add(whole ? row : ~parts++);
      }
    }
    return jobs.build().toArray();
  }

  /** Takes an array with four bytes for each of a page's ratings. */
  private long uploadOnce(BufferKey key, Object pageKey, Object array, RatingsPage page) {
    Object own = List.of(key, pageKey);
    return gpu.has(own)
        ? gpu.buffer(own, 0).address()
        : gpu.put(gpu.mayKeep(4L * page.ratings().length) ? own : key, array);
  }
}
