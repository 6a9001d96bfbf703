package io.busbar.ml.internal.als;

import io.busbar.collectives.Data;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.device.TaskGpu;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Solves for the rows of a page of ratings on the GPU. The ratings stay there if there is memory.
 */
final class DeviceAlsSolver {
  private static final Kernel KERNEL = new Kernel(DeviceAlsSolver.class, "als.ptx", "als_solve");

  /** The most factors whose equations fit in a thread block's shared memory. */
  private static final int MAX_FACTORS = 64;

  /**
   * A row with more ratings is summed in parts, since its one thread block would hold up the whole
   * launch.
   */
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
   * The GPU's results for a page. Rows that were summed in parts are left for the CPU to solve.
   *
   * @param factors the solution of each row that has no parts; NaN if its equations are singular
   * @param firstParts the index of each row's first part, and then the number of parts
   * @param parts sums for {@link AlsNormalEquations#addPacked}, each followed by the number of
   *     ratings that scale the regularization
   */
  record Solved(float[] factors, int[] firstParts, double[] parts) {}

  private final TaskGpu gpu;
  private final AlsConfig config;
  private long factorsAddress;

  DeviceAlsSolver(TaskGpu gpu, AlsConfig config) {
    this.gpu = gpu;
    this.config = config;
  }

  /** Marks the source factors on the GPU as stale, so that the next page uploads its own. */
  void forgetFactors() {
    factorsAddress = 0;
  }

  /**
   * Returns the device buffer to gather the source factors into, or null if they must go to the
   * host.
   */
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

  /** Uploads this rank's factors, and returns the copy, or null if the GPU has failed. */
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
   * Returns null if the CPU must solve the page.
   *
   * @param pageKey identifies the page across iterations
   * @param continued whether the page's first row began in the previous page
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

  /**
   * Returns the device address of a page's array, which has four bytes for each rating. It stays on
   * the GPU if there is memory, and is otherwise uploaded each time.
   */
  private long uploadOnce(BufferKey key, Object pageKey, Object array, RatingsPage page) {
    Object own = List.of(key, pageKey);
    return gpu.has(own)
        ? gpu.buffer(own, 0).address()
        : gpu.put(gpu.mayKeep(4L * page.ratings().length) ? own : key, array);
  }
}
