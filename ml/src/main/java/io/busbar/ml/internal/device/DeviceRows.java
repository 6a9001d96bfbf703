package io.busbar.ml.internal.device;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.CudaException;
import io.busbar.memory.internal.cuda.Event;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.cuda.Kernel;
import io.busbar.memory.internal.pool.Pool;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.ml.internal.data.Census;
import io.busbar.ml.internal.data.Origin;
import io.busbar.ml.internal.data.Part;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A rank's rows on its GPU, and the passes over them. Each method returns when its kernels have
 * finished, so no buffer is in use between calls. Not thread-safe.
 */
public final class DeviceRows implements AutoCloseable {
  private static final int WARP = 32;

  /** Dense rows that a thread sums. */
  private static final int CHUNK = 256;

  /** What the kernels write for each row beside its scores. */
  private static final int TERMS = 2;

  /** The scores and terms that are held at once. */
  private static final int SLICE_VALUES = 4 << 20;

  /** Room that is left for a step's point, scores and sum, in points of one output. */
  private static final int SPARE_POINTS = 64;

  /** The GPU has no memory for a step. The rows can still be closed. */
  public static final class NoRoom extends RuntimeException {
    private static final long serialVersionUID = 1;
  }

  private enum Use {
    POINT,
    CENTRES,
    SCORES,
    TERMS,
    SUM,
    LOST
  }

  /** How a sum takes the rows times each output's factors. */
  private enum Vectors {
    NONE,
    PLAIN,
    /** With what rounding loses added back, to them and to the factors. */
    COMPENSATED
  }

  /** Launches the kernel that turns some rows' scores into factors and terms. */
  private interface Middle {
    void launch(DevicePart part, int first, int rows, long scores, long terms);
  }

  private final Pool pool;
  private final GpuStream stream;
  private final int width;
  private final Map<Integer, DevicePart> parts = new TreeMap<>();
  private final Map<Use, PooledBuffer> buffers = new EnumMap<>(Use.class);
  private @Nullable Event last;

  private DeviceRows(Gpu gpu, int width) {
    pool = gpu.devicePool();
    stream = gpu.newStream();
    this.width = width;
  }

  /**
   * Returns the rows, less an origin, on the GPU; or null if they do not fit.
   *
   * @throws CudaException before it copies any, if the GPU cannot run Busbar's kernels
   */
  public static @Nullable DeviceRows upload(
      Gpu gpu, List<Part> parts, Census census, Origin origin) {
    var rows = new DeviceRows(gpu, census.width());
    boolean done = false;
    try {
      if (!rows.allocate(parts, census, origin)) {
        return null;
      }
      rows.tryKernels();
      for (Part part : parts) {
        requireNonNull(rows.parts.get(part.index())).fill(origin.shift(part.blocks()));
      }
      done = true;
      return rows;
    } finally {
      if (!done) {
        rows.close();
      }
    }
  }

  private boolean allocate(List<Part> wanted, Census census, Origin origin) {
    try (PooledBuffer spare =
        pool.tryAllocate(((long) SPARE_POINTS * width + 2 * SLICE_VALUES) * Double.BYTES)) {
      for (Part part : wanted) {
        DevicePart room =
            spare == null ? null : DevicePart.allocate(pool, census, part.index(), origin);
        if (room == null) {
          return false;
        }
        parts.put(part.index(), room);
      }
      return true;
    }
  }

  /** Runs one of these kernels, and one of those that the ranks' sums are reduced with. */
  private void tryKernels() {
    stream.divide(DataType.DOUBLE, cleared(Use.SUM, 1), 1).await();
  }

  /** Makes a {@code LossPass}. */
  public Buffer losses(int loss, double parameter, int outputs, double[] point) {
    long parameterBits = Double.doubleToRawLongBits(parameter);
    long scaleBits = Double.doubleToRawLongBits(point[point.length - 1]);
    return sum(
        outputs,
        put(Use.POINT, point),
        Vectors.PLAIN,
        (part, first, rows, scores, terms) ->
            launch(
                "ml_loss",
                rows,
                part.labels(first),
                part.weights(first),
                rows,
                outputs,
                loss,
                parameterBits,
                scaleBits,
                scores,
                terms));
  }

  /** Makes a {@code ClusterPass}, given the arrays of its {@code Centres}. */
  public Buffer clusters(double[] centres, double[] point, boolean cosine, boolean seeding) {
    long address = put(Use.POINT, point);
    return sum(
        centres.length / width,
        address,
        seeding ? Vectors.NONE : Vectors.COMPENSATED,
        nearest(centres, address, cosine, seeding));
  }

  /** Returns the cost of each row of a partition at its nearest centre. */
  public double[] costs(int partition, double[] centres, double[] point, boolean cosine) {
    DevicePart part = requireNonNull(parts.get(partition));
    int count = centres.length / width;
    long address = put(Use.POINT, point);
    Middle nearest = nearest(centres, address, cosine, true);
    double[] costs = new double[part.rows];
    forSlices(
        part,
        count,
        address,
        (same, first, rows, scores, terms) -> {
          nearest.launch(part, first, rows, scores, terms);
          finish();
          double[] pairs = new double[rows * TERMS];
          requireNonNull(buffers.get(Use.TERMS)).read(0, pairs);
          for (int r = 0; r < rows; r++) {
            costs[first + r] = pairs[r * TERMS + 1];
          }
        });
    return costs;
  }

  private Middle nearest(double[] centres, long point, boolean cosine, boolean seeding) {
    int count = centres.length / width;
    long address = put(Use.CENTRES, centres);
    long facts = point + ((long) centres.length + count) * Double.BYTES;
    return (part, first, rows, scores, terms) ->
        launch(
            "ml_nearest",
            (long) rows * WARP,
            part.arguments(
                first,
                rows,
                seeding ? 0 : part.weights(first),
                count,
                cosine ? 1 : 0,
                address,
                facts,
                scores,
                terms));
  }

  /** Sums: any vectors | the factors | the terms. */
  private Buffer sum(int outputs, long point, Vectors vectors, Middle middle) {
    long factorsAt = vectors == Vectors.NONE ? 0 : (long) outputs * width * Double.BYTES;
    long termsAt = factorsAt + (long) outputs * Double.BYTES;
    long length = termsAt / Double.BYTES + TERMS;
    PooledBuffer result = cleared(Use.SUM, length);
    long sum = result.address();
    long lost = vectors == Vectors.COMPENSATED ? cleared(Use.LOST, length).address() : 0;
    Middle whole =
        (part, first, rows, scores, terms) -> {
          middle.launch(part, first, rows, scores, terms);
          long[] arguments = part.arguments(first, rows, outputs, scores, sum, lost);
          if (vectors != Vectors.NONE && part.dense) {
            addDense(arguments[0], rows, width, outputs, scores, sum, lost);
          } else if (vectors != Vectors.NONE) {
            launch("ml_add_sparse", (long) rows * WARP, arguments);
          }
          addDense(scores, rows, outputs, 1, 0, sum + factorsAt, lost == 0 ? 0 : lost + factorsAt);
          addDense(terms, rows, TERMS, 1, 0, sum + termsAt, 0);
        };
    parts.values().forEach(part -> forSlices(part, outputs, point, whole));
    if (lost != 0) {
      addDense(lost, 1, length, 1, 0, sum, 0);
    }
    finish();
    return result;
  }

  private void forSlices(DevicePart part, int outputs, long point, Middle afterScores) {
    int step = Math.max(1, SLICE_VALUES / (outputs + TERMS));
    long scores = buffer(Use.SCORES, (long) step * outputs).address();
    long terms = buffer(Use.TERMS, (long) step * TERMS).address();
    for (int first = 0; first < part.rows; first += step) {
      int rows = Math.min(step, part.rows - first);
      launch("ml_score", (long) rows * WARP, part.arguments(first, rows, outputs, point, scores));
      afterScores.launch(part, first, rows, scores, terms);
    }
  }

  /** Compensates if it has an address for what is lost. */
  private void addDense(
      long values, int rows, long columns, int outputs, long factors, long sum, long lost) {
    long threads = (rows / CHUNK + 1L) * columns;
    if (lost == 0) {
      launch("ml_add_dense", threads, values, rows, columns, outputs, factors, sum);
    } else {
      launch("ml_add_compensated", threads, values, rows, columns, outputs, factors, sum, lost);
    }
  }

  private PooledBuffer cleared(Use use, long doubles) {
    PooledBuffer buffer = buffer(use, doubles);
    launch("ml_clear", doubles, buffer.address(), doubles);
    return buffer;
  }

  private void launch(String kernel, long threads, long... arguments) {
    last = stream.launch(new Kernel(DeviceRows.class, "ml.ptx", kernel), threads, arguments);
  }

  private void finish() {
    requireNonNull(last).await();
  }

  private long put(Use use, double[] values) {
    PooledBuffer buffer = buffer(use, values.length);
    buffer.write(0, values);
    return buffer.address();
  }

  /**
   * A use keeps its length throughout a call, so no kernel can have a buffer that this replaces.
   */
  private PooledBuffer buffer(Use use, long doubles) {
    PooledBuffer buffer = buffers.get(use);
    if (buffer != null && buffer.length() != doubles * Double.BYTES) {
      buffers.remove(use);
      buffer.close();
    }
    buffer = buffers.computeIfAbsent(use, unused -> pool.tryAllocate(doubles * Double.BYTES));
    if (buffer == null) {
      throw new NoRoom();
    }
    return buffer;
  }

  @Override
  public void close() {
    stream.close(); // If this throws, a kernel may still run, and the memory must not be reused.
    parts.values().forEach(DevicePart::close);
    buffers.values().forEach(PooledBuffer::close);
  }
}
