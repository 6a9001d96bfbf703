package io.busbar.ml.internal.als;

import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.device.Accelerator;
import org.jspecify.annotations.Nullable;

/** Solves for the rows of a page on the GPU. Pages pass through it, so they need not fit there. */
final class DeviceSolver {
  private static final Kernel KERNEL = new Kernel(DeviceSolver.class, "als.ptx", "als_solve");

  /** The longest factor whose equations fit in a block's shared memory. */
  private static final int MAX_LENGTH = 64;

  private enum Use {
    STARTS,
    SOURCES,
    RATINGS,
    FACTORS,
    COMMON,
    SOLUTIONS
  }

  private final Accelerator gpu;
  private final Rules rules;
  private long factorsAddress;

  DeviceSolver(Accelerator gpu, Rules rules) {
    this.gpu = gpu;
    this.rules = rules;
  }

  /** Says that the next page's factors are not those of the last. */
  void forgetFactors() {
    factorsAddress = 0;
  }

  /**
   * Returns the factors of a page's rows, of which those from {@code first} up to {@code end} are
   * set, and NaN if singular; or null if the CPU must solve.
   */
  float @Nullable [] solve(Page page, int first, int end, float[] factors, double[] common) {
    if (rules.nonNegative() || rules.length() > MAX_LENGTH || first >= end) {
      return null;
    }
    return gpu.attempt(
        () -> {
          if (factorsAddress == 0) {
            factorsAddress = gpu.put(Use.FACTORS, factors, (long) factors.length * Float.BYTES);
          }
          float[] solutions = new float[end * rules.length()];
          PooledBuffer solved = gpu.buffer(Use.SOLUTIONS, (long) solutions.length * Float.BYTES);
          gpu.run(
              KERNEL,
              end - first,
              gpu.put(Use.STARTS, page.starts(), (long) page.starts().length * Integer.BYTES),
              gpu.put(Use.SOURCES, page.sources(), (long) page.sources().length * Integer.BYTES),
              gpu.put(Use.RATINGS, page.ratings(), (long) page.ratings().length * Float.BYTES),
              first,
              end,
              factorsAddress,
              rules.length(),
              gpu.put(Use.COMMON, common, (long) common.length * Double.BYTES),
              Equations.strideOf(rules.length()),
              rules.implicit() ? 1 : 0,
              Double.doubleToRawLongBits(rules.alpha()),
              Double.doubleToRawLongBits(rules.penalty()),
              solved.address());
          solved.read(0, solutions);
          return solutions;
        });
  }
}
