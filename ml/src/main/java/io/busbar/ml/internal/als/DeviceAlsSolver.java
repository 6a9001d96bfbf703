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
  private static final int MAX_LENGTH = 64;

  /** A longer row is summed in parts, since one block of threads would hold up all others. */
  private static final int JOB_RATINGS = 2048;

  private static final int JOB_FIELDS = 3;

  private enum Use {
    JOBS,
    SOURCES,
    RATINGS,
    FACTORS,
    OWN_FACTORS,
    COMMON,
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
  private final AlsConfig rules;
  private long factorsAddress;

  DeviceAlsSolver(TaskGpu gpu, AlsConfig rules) {
    this.gpu = gpu;
    this.rules = rules;
  }

  /** Says that the next page's factors are not those of the last. */
  void forgetFactors() {
    factorsAddress = 0;
  }

  /** Returns where the next pages' factors must be gathered, or null if that is on the CPU. */
  @Nullable Data roomForFactors(int floats) {
    if (!suits()) {
      return null;
    }
    return gpu.attempt(
        () -> {
          PooledBuffer room = gpu.buffer(Use.FACTORS, (long) floats * Float.BYTES);
          factorsAddress = room.address();
          return Data.of(room, DataType.FLOAT).slice(0, floats);
        });
  }

  /** Returns a copy on the GPU, or null if that has failed. */
  @Nullable Data ownFactors(float[] factors) {
    return gpu.attempt(
        () -> {
          PooledBuffer copy = gpu.buffer(Use.OWN_FACTORS, (long) factors.length * Float.BYTES);
          gpu.put(Use.OWN_FACTORS, factors);
          return Data.of(copy, DataType.FLOAT).slice(0, factors.length);
        });
  }

  int partLength() {
    return rules.length() * (rules.length() + 3) / 2 + 1;
  }

  /**
   * Returns null if the CPU must solve.
   *
   * @param name the same for this page in every step
   * @param continued whether its first row began in the page before
   */
  @Nullable Solved solve(
      Object name, RatingsPage page, boolean continued, float[] factors, double[] common) {
    return !suits() || page.rows().length == 0
        ? null
        : gpu.attempt(() -> solveOrThrow(name, page, continued, factors, common));
  }

  private boolean suits() {
    return !rules.nonNegative() && rules.length() <= MAX_LENGTH;
  }

  private Solved solveOrThrow(
      Object name, RatingsPage page, boolean continued, float[] factors, double[] common) {
    if (factorsAddress == 0) {
      factorsAddress = gpu.put(Use.FACTORS, factors);
    }
    int rows = page.rows().length;
    int[] firstParts = new int[rows + 1];
    int[] jobs = jobsOf(page, continued, firstParts);
    var solved =
        new Solved(
            new float[rows * rules.length()],
            firstParts,
            new double[firstParts[rows] * partLength()]);
    long factorBytes = (long) solved.factors.length * Float.BYTES;
    long partBytes = (long) solved.parts.length * Double.BYTES;
    long solutions = gpu.buffer(Use.SOLUTIONS, factorBytes).address();
    long parts = gpu.buffer(Use.PARTS, partBytes).address();
    gpu.launchBlocks(
        KERNEL,
        jobs.length / JOB_FIELDS,
        gpu.put(Use.JOBS, jobs),
        jobs.length / JOB_FIELDS,
        kept(Use.SOURCES, name, page.sources(), page),
        kept(Use.RATINGS, name, page.ratings(), page),
        factorsAddress,
        rules.length(),
        gpu.put(Use.COMMON, common),
        AlsNormalEquations.strideOf(rules.length()),
        rules.implicit() ? 1 : 0,
        Double.doubleToRawLongBits(rules.alpha()),
        Double.doubleToRawLongBits(rules.penalty()),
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
          end - first <= JOB_RATINGS && !(row == 0 && continued) && !(row == last && page.open());
      for (; first < end; first += JOB_RATINGS) {
        jobs.add(first).add(Math.min(end, first + JOB_RATINGS)).add(whole ? row : ~parts++);
      }
    }
    return jobs.build().toArray();
  }

  /** Takes an array with four bytes for each of a page's ratings. */
  private long kept(Use use, Object name, Object array, RatingsPage page) {
    Object own = List.of(use, name);
    return gpu.has(own)
        ? gpu.buffer(own, 0).address()
        : gpu.put(gpu.mayKeep(4L * page.ratings().length) ? own : use, array);
  }
}
