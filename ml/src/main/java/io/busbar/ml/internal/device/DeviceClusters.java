package io.busbar.ml.internal.device;

import static io.busbar.ml.internal.device.DeviceProducts.WARP;

import io.busbar.memory.internal.cuda.GpuLinearAlgebra.Matrix;
import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.BlockPartition;
import io.busbar.ml.internal.data.ColumnShift;
import java.util.function.Consumer;

/** The passes of k-means on a GPU. Use it only inside {@link DeviceRows#tryRun}. */
public final class DeviceClusters {
  private static final Kernel NEAREST = kernel("clusters_nearest");
  private static final Kernel ADD_DENSE = kernel("clusters_add_dense");
  private static final Kernel ADD_SPARSE = kernel("clusters_add_sparse");

  /** As in clusters.cu. */
  private static final int SPAN = 8192;

  private enum BufferKey {
    CENTROIDS,
    ROUNDING_ERRORS,
    ASSIGNMENTS,
    ROW_FACTORS,
    COSTS
  }

  private final DeviceRows rows;
  private final TaskGpu gpu;
  private final DeviceProducts products;
  private final int count;
  private final int values;
  private final boolean cosine;
  private final long centroids;
  private final long point;

  // The device addresses of the last slice's results for each row: its nearest centroid, the factor
  // by which it is added to that cluster, and its cost.
  private long assignments;
  private long rowFactors;
  private long costs;

  /** {@code positions} and {@code point} are the arrays of a {@code Centroids}. */
  public DeviceClusters(
      DeviceRows rows, int count, boolean cosine, double[] positions, double[] point) {
    this.rows = rows;
    this.count = count;
    this.cosine = cosine;
    gpu = rows.gpu;
    products = new DeviceProducts(gpu);
    values = positions.length;
    centroids = gpu.put(BufferKey.CENTROIDS, positions);
    this.point = gpu.put(DeviceSums.BufferKey.POINT, point);
  }

  /** Returns a device buffer that starts with the sum of a {@code ClusterPass}. */
  public PooledBuffer sum(boolean initializing) {
    int weightsAt = initializing ? 0 : values;
    int totalsAt = weightsAt + count;
    PooledBuffer result = gpu.zeros(DeviceSums.BufferKey.SUM, totalsAt + 2L);
    long sum = result.address();
    long roundingErrors = gpu.zeros(BufferKey.ROUNDING_ERRORS, totalsAt).address();
    Consumer<DeviceBlock> add =
        slice -> {
          Matrix x = slice.matrix();
          int width = initializing || !x.isDense() ? 0 : x.width();
          long jobs = (x.rows() + SPAN - 1L) / SPAN * count;
          gpu.launchBlocks(
              ADD_DENSE,
              jobs,
              x.values(),
              x.rows(),
              width,
              count,
              assignments,
              rowFactors,
              weightsAt,
              sum,
              roundingErrors);
          if (!initializing && !x.isDense()) {
            gpu.launch(
                ADD_SPARSE,
                (long) x.rows() * WARP,
                slice.arguments(assignments, rowFactors, sum, roundingErrors));
          }
        };
    rows.forEach(
        ColumnShift.ZERO, nearest(!initializing, sum + (long) totalsAt * Double.BYTES, add));
    products.add(roundingErrors, totalsAt, sum);
    return result;
  }

  /**
   * Passes {@code out} each row's cost at its nearest centroid, a slice of the partition at a time.
   */
  public void costs(BlockPartition part, Consumer<double[]> out) {
    Consumer<DeviceBlock> read =
        slice -> {
          double[] found = new double[slice.rows()];
          gpu.download(costs, found, 0, (long) found.length * Double.BYTES);
          out.accept(found);
        };
    rows.forEach(
        part,
        ColumnShift.ZERO,
        nearest(false, gpu.zeros(BufferKey.ROUNDING_ERRORS, 2).address(), read));
  }

  private Consumer<DeviceBlock> nearest(boolean weighted, long totals, Consumer<DeviceBlock> then) {
    return block ->
        products.withScores(
            block,
            count,
            point,
            (slice, scores) -> {
              long doubles = (long) slice.rows() * Double.BYTES;
              assignments = gpu.buffer(BufferKey.ASSIGNMENTS, doubles / 2).address();
              rowFactors = gpu.buffer(BufferKey.ROW_FACTORS, doubles).address();
              costs = gpu.buffer(BufferKey.COSTS, doubles).address();
              gpu.launch(
                  NEAREST,
                  (long) slice.rows() * WARP / 4,
                  slice.arguments(
                      weighted ? slice.weights() : 0,
                      count,
                      cosine ? 1 : 0,
                      centroids,
                      point + (long) values * Double.BYTES,
                      scores,
                      assignments,
                      rowFactors,
                      costs,
                      totals));
              then.accept(slice);
            });
  }

  private static Kernel kernel(String name) {
    return new Kernel(DeviceClusters.class, "clusters.ptx", name);
  }
}
