package io.busbar.ml.internal.device;

import static io.busbar.ml.internal.device.DeviceProducts.CHUNK;
import static io.busbar.ml.internal.device.DeviceProducts.WARP;
import static java.lang.Double.doubleToRawLongBits;

import io.busbar.memory.internal.cuda.GpuLinearAlgebra.Matrix;
import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.ColumnShift;

/**
 * The passes of linear models and PCA on a GPU. Each method returns a device buffer that starts
 * with its sum, in the same layout as on the CPU. Use it only inside {@link DeviceRows#tryRun}.
 */
public final class DeviceSums {
  private static final Kernel LOSS = DeviceProducts.linear("ml_loss");
  private static final Kernel RESIDUALS = DeviceProducts.linear("ml_residuals");
  private static final Kernel COLUMNS = kernel("moments_columns");
  private static final Kernel WEIGHTS = kernel("moments_weights");
  private static final Kernel CENTRE = kernel("moments_centre");
  private static final Kernel PACK = kernel("moments_pack");
  private static final Kernel PAIRS = kernel("moments_pairs");

  enum BufferKey {
    POINT,
    SUM,
    SQUARE
  }

  private final DeviceRows rows;
  private final ColumnShift origin;
  private final TaskGpu gpu;
  private final DeviceProducts products;
  private final PooledBuffer result;
  private final long sum;

  /** {@code origin} is subtracted from the rows, and {@code length} is that of the sum. */
  public DeviceSums(DeviceRows rows, ColumnShift origin, int length) {
    this.rows = rows;
    this.origin = origin;
    gpu = rows.gpu;
    products = new DeviceProducts(gpu);
    result = gpu.zeros(BufferKey.SUM, length);
    sum = result.address();
  }

  public PooledBuffer losses(int loss, double parameter, int outputs, double[] point) {
    long weights = gpu.put(BufferKey.POINT, point);
    long offsetsAt = (point.length - outputs - 1L) * Double.BYTES;
    rows.forEach(
        origin,
        block ->
            products.withScores(
                block,
                outputs,
                weights,
                (slice, scores) -> {
                  gpu.launch(
                      LOSS,
                      slice.rows(),
                      slice.labels(),
                      slice.weights(),
                      slice.rows(),
                      outputs,
                      loss,
                      doubleToRawLongBits(parameter),
                      weights + offsetsAt,
                      scores,
                      sum + offsetsAt);
                  products.addRows(slice, outputs, scores, sum);
                }));
    return result;
  }

  /** The sums of {@code Residuals}. The point is a model's weights and its intercept. */
  public PooledBuffer residuals(double[] point, double centre) {
    long weights = gpu.put(BufferKey.POINT, point);
    rows.forEach(
        origin,
        block ->
            products.withScores(
                block,
                1,
                weights,
                (slice, scores) ->
                    gpu.launch(
                        RESIDUALS,
                        slice.rows(),
                        slice.labels(),
                        slice.weights(),
                        slice.rows(),
                        doubleToRawLongBits(point[point.length - 1]),
                        doubleToRawLongBits(centre),
                        scores,
                        sum)));
    return result;
  }

  /**
   * The sums of {@code Moments}.
   *
   * @param size the number of features, plus one for the label
   * @param maxMinorWeight rows of larger weight are left out of the sums of weights
   * @param total the weight of all rows
   */
  public PooledBuffer moments(int size, double maxMinorWeight, double total) {
    long half = (long) size * Double.BYTES;
    rows.forEach(
        origin,
        block -> {
          addColumns(block, sum, half);
          Matrix labels = Matrix.dense(block.rows(), 1, block.labels());
          addColumns(new DeviceBlock(labels, 0, block.weights()), sum + half - Double.BYTES, half);
          gpu.launch(
              WEIGHTS,
              block.rows() / WARP,
              block.weights(),
              block.rows(),
              doubleToRawLongBits(maxMinorWeight),
              doubleToRawLongBits(total),
              sum + 2 * half);
        });
    return result;
  }

  /** Sums the Gramian of the first {@code size} columns, centred on {@code mean}. */
  public PooledBuffer centredProducts(int size, double[] mean) {
    long means = gpu.put(BufferKey.POINT, mean);
    long square = gpu.zeros(BufferKey.SQUARE, (long) size * size).address();
    rows.forEach(
        origin,
        block ->
            products.withScratch(
                block,
                size,
                (slice, centred) -> {
                  gpu.launch(
                      CENTRE,
                      (long) slice.rows() * WARP,
                      slice.arguments(slice.labels(), slice.weights(), size, means, centred));
                  products.addGram(Matrix.dense(slice.rows(), size, centred), square);
                }));
    gpu.launch(PACK, (long) size * size, square, size, sum);
    return result;
  }

  /** Sums the products of the stored values, for the elements below the Gramian's diagonal. */
  public PooledBuffer storedProducts(int size) {
    rows.forEach(
        origin,
        block ->
            gpu.launch(
                PAIRS,
                (long) block.rows() * WARP,
                block.arguments(block.labels(), block.weights(), size, sum)));
    return result;
  }

  private void addColumns(DeviceBlock block, long sums, long toSquares) {
    Matrix x = block.matrix();
    long threads = x.isDense() ? (x.rows() / CHUNK + 1L) * x.width() : (long) x.rows() * WARP;
    gpu.launch(COLUMNS, threads, block.arguments(block.weights(), sums, sums + toSquares));
  }

  private static Kernel kernel(String name) {
    return new Kernel(DeviceSums.class, "moments.ptx", name);
  }
}
