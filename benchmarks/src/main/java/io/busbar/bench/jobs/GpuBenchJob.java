package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static java.util.Objects.requireNonNull;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.memory.internal.cuda.GpuEvent;
import io.busbar.memory.internal.cuda.GpuStream;
import io.busbar.memory.internal.cuda.GpuTimer;
import io.busbar.memory.internal.pool.PooledBuffer;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.cli.Json;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.jobs.ExecutorQuery;
import io.busbar.tools.launch.ChildProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/**
 * Measures one part of {@code bench gpu}. Its arguments are the part, the rounds and Gloo's script.
 */
public final class GpuBenchJob {
  private static final long LARGE = 256 << 20;
  private static final int CALLS = 20;

  private GpuBenchJob() {}

  public static void main(String[] args) throws IOException, InterruptedException {
    int rounds = Integer.parseInt(args[1]);
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf().setAppName("Busbar GPU"))) {
      switch (args[0]) {
        case "kernels" -> {
          // The table comes back as JSON, which every serializer can carry.
          String table =
              spark.parallelize(List.of(rounds), 1).map(count -> Json.line(kernels(count))).first();
          JobResults.send(Json.read(table, ResultTable.class));
        }
        case "allreduce" -> {
          ExecutorQuery.ask(spark, 4, () -> 0);
          allReduce(
              spark,
              2,
              new long[] {16, 8 << 10, 64 << 10, 1 << 20, 32 << 20, LARGE},
              rounds,
              args[2]);
          allReduce(spark, 4, new long[] {16, 1 << 20, LARGE}, rounds, args[2]);
        }
        case "staged" -> staged(spark, rounds);
        default -> JobResults.send(new TableShuffleBench(spark).compare(rounds));
      }
    }
  }

  private static ResultTable kernels(int rounds) {
    Gpu gpu = BusbarExecutorPlugin.runtime().gpus().first().require();
    var table =
        new ResultTable(
            "Kernels on " + gpu.driver().name() + " at 256 MiB, by bytes read and written",
            List.of("type", "copy, GB/s", "sum, GB/s", "slowest operator, GB/s", "slowest / copy"));
    try (GpuStream stream = gpu.newStream();
        PooledBuffer a = gpu.devicePool().allocate(LARGE);
        PooledBuffer b = gpu.devicePool().allocate(LARGE)) {
      for (DataType type : DataType.values()) {
        Samples copy = new Samples();
        Map<ElementwiseOp, Samples> operators = new EnumMap<>(ElementwiseOp.class);
        for (int round = 0; round < rounds; round++) {
          copy.add(2 * rate(gpu.copyTimer(), () -> stream.copy(b.address(), a)));
          for (ElementwiseOp operator :
              Stream.of(ElementwiseOp.values()).filter(op -> op.appliesTo(type)).toList()) {
            operators
                .computeIfAbsent(operator, op -> new Samples())
                .add(3 * rate(gpu.kernelTimer(), () -> stream.reduce(operator, type, a, b)));
          }
        }
        var slowest =
            Collections.min(
                operators.entrySet(),
                Comparator.comparingDouble(entry -> entry.getValue().median()));
        table.add(
            List.of(
                label(type.name().toLowerCase(Locale.ROOT)),
                copy.toCell(),
                requireNonNull(operators.get(ElementwiseOp.SUM)).toCell(),
                label(slowest.getKey() + " " + slowest.getValue()),
                ratio(slowest.getValue().median() / copy.median())));
      }
    }
    return table;
  }

  /** Returns the GB/s of work on a large buffer, by the GPU's own clock. */
  private static double rate(GpuTimer timer, Supplier<GpuEvent> work) {
    work.get().await();
    long before = timer.nanos();
    Stream.generate(work).limit(CALLS).toList().forEach(GpuEvent::await);
    return (double) CALLS * LARGE / (timer.nanos() - before);
  }

  private static void allReduce(
      JavaSparkContext spark, int ranks, long[] sizes, int rounds, String gloo)
      throws IOException, InterruptedException {
    List<Samples> busbarSamples = Stream.generate(Samples::new).limit(sizes.length).toList();
    List<Samples> glooSamples = Stream.generate(Samples::new).limit(sizes.length).toList();
    Map<String, Long> before = ExecutorQuery.traffic(spark, 4, "collectives");
    boolean hasGloo = true;
    for (int round = 0; round < rounds; round++) {
      ProgressBar.report((double) round / rounds, "allreduce on " + ranks + " ranks");
      List<Double> micros =
          BarrierCollectives.<Integer, Double>mapPartitions(
                  spark.parallelize(List.of(), ranks),
                  (comm, rows) ->
                      Arrays.stream(sizes)
                          .mapToDouble(bytes -> allReduce(comm, bytes))
                          .boxed()
                          .toList()
                          .iterator())
              .collect();
      List<Double> glooMicros = hasGloo ? gloo(gloo, ranks, sizes) : List.of();
      hasGloo = glooMicros.size() == sizes.length;
      for (int i = 0; i < sizes.length; i++) {
        busbarSamples.get(i).add(micros.get(i));
        glooSamples.get(i).add(hasGloo ? glooMicros.get(i) : 0);
      }
    }
    var table =
        new ResultTable(
            "Float allreduce, " + ranks + " ranks, checked, over " + pathsSince(spark, 4, before),
            List.of("size", "Busbar, µs", "Gloo, µs", "ratio"));
    for (int i = 0; i < sizes.length; i++) {
      table.add(
          List.of(
              label(TextTable.bytes(sizes[i])),
              busbarSamples.get(i).toCell(),
              hasGloo ? glooSamples.get(i).toCell() : label("needs PyTorch"),
              hasGloo
                  ? ratio(glooSamples.get(i).median() / busbarSamples.get(i).median())
                  : Cell.EMPTY));
    }
    JobResults.send(table);
  }

  private static double allReduce(Communicator comm, long bytes) {
    float[] values = new float[(int) (bytes / Float.BYTES)];
    for (int i = 0; i < values.length; i++) {
      values[i] = comm.rank() + i % 1000;
    }
    try (Buffer buffer = comm.allocate(MemoryKind.DEVICE, bytes)) {
      buffer.write(0, values);
      comm.allReduce(buffer, DataType.FLOAT, ReduceOp.SUM);
      buffer.read(0, values);
      int ranks = comm.size() * (comm.size() - 1) / 2;
      if (IntStream.range(0, values.length)
          .anyMatch(i -> values[i] != ranks + comm.size() * (i % 1000))) {
        throw new IllegalStateException(
            "A sum of " + bytes + " bytes is wrong on rank " + comm.rank() + ".");
      }
      return micros(
          comm,
          bytes <= 1 << 20 ? 30 * CALLS : CALLS,
          () -> comm.allReduce(buffer, DataType.FLOAT, ReduceOp.SUM));
    }
  }

  static double micros(Communicator comm, int calls, Runnable call) {
    long start = 0;
    for (int i = -3 * calls; i < calls; i++) {
      if (i == 0) {
        comm.barrier();
        start = System.nanoTime();
      }
      call.run();
    }
    double[] micros = {(System.nanoTime() - start) / 1e3 / calls};
    comm.allReduce(micros, ReduceOp.MAX);
    return micros[0];
  }

  /** Returns Gloo's microseconds for each size, or an empty list if PyTorch is missing. */
  private static List<Double> gloo(String script, int ranks, long[] sizes)
      throws IOException, InterruptedException {
    List<String> command = new ArrayList<>(List.of("env", "python3", script, "" + ranks));
    Arrays.stream(sizes).forEach(bytes -> command.add("" + bytes));
    List<Double> micros = new ArrayList<>();
    try (ChildProcess python =
        new ChildProcess(command, "127.0.0.1", Map.of(), Path.of("gloo.log").toAbsolutePath())) {
      Duration timeout = Duration.ofMinutes(5);
      for (var line = python.readLine(timeout); line.isPresent(); line = python.readLine(timeout)) {
        if (line.get().matches("[\\d.]+")) {
          micros.add(Double.parseDouble(line.get()));
        }
      }
    }
    return micros;
  }

  private static void staged(JavaSparkContext spark, int rounds) {
    Map<String, Long> before = ExecutorQuery.traffic(spark, 2, "collectives");
    Samples copy = new Samples();
    Samples bothWays = new Samples();
    Samples staged = new Samples();
    for (int round = 0; round < rounds; round++) {
      List<Double> rates =
          BarrierCollectives.<Integer, Double>mapPartitions(
                  spark.parallelize(List.of(), 2), (comm, rows) -> staged(comm).iterator())
              .collect();
      copy.add(rates.get(0));
      bothWays.add(rates.get(1));
      staged.add(rates.get(2));
    }
    var table =
        new ResultTable(
            "256 MiB between two executors over " + pathsSince(spark, 2, before),
            List.of(
                "pinned copy, the slower way, GB/s",
                "both ways at once, GB/s each",
                "GPU to GPU, staged, GB/s",
                "staged / one way"));
    table.add(
        List.of(
            copy.toCell(),
            bothWays.toCell(),
            staged.toCell(),
            ratio(staged.median() / copy.median())));
    JobResults.send(table);
  }

  private static List<Double> staged(Communicator comm) {
    Gpu gpu = BusbarExecutorPlugin.runtime().gpus().first().require();
    try (GpuStream stream = gpu.newStream();
        PooledBuffer device = gpu.devicePool().allocate(LARGE);
        PooledBuffer pinned = gpu.pinnedPool().allocate(LARGE)) {
      double copy =
          comm.rank() > 0
              ? 0
              : Math.min(
                  rate(gpu.copyTimer(), () -> stream.copy(device.address(), pinned)),
                  rate(gpu.copyTimer(), () -> stream.copy(pinned.address(), device)));
      double bothWays =
          comm.rank() > 0 ? 0 : bothWays(gpu, stream, device.address(), pinned.address());
      long[] last = {comm.rank() + 1L};
      device.write(LARGE - Long.BYTES, last);
      double micros = micros(comm, CALLS, () -> comm.broadcast(device, 0));
      device.read(LARGE - Long.BYTES, last);
      if (last[0] != 1) {
        throw new IllegalStateException("The staged bytes have not arrived.");
      }
      return List.of(copy, bothWays, LARGE / micros / 1e3);
    }
  }

  /**
   * Returns the GB/s in each direction while copies go both ways at once. That is what staging
   * needs between executors that share a GPU, and so its bus.
   */
  private static double bothWays(Gpu gpu, GpuStream down, long device, long pinned) {
    long half = LARGE / 2;
    try (GpuStream up = gpu.newStream()) {
      List<GpuEvent> copies = new ArrayList<>();
      long start = System.nanoTime();
      for (int i = 0; i < CALLS; i++) {
        copies.add(down.copy(device, pinned, half));
        copies.add(up.copy(pinned + half, device + half, half));
      }
      copies.forEach(GpuEvent::await);
      return (double) CALLS * half / (System.nanoTime() - start);
    }
  }

  static String pathsSince(JavaSparkContext spark, int executors, Map<String, Long> before) {
    return String.join(
        ", ",
        ExecutorQuery.growth(before, ExecutorQuery.traffic(spark, executors, "collectives"))
            .keySet());
  }
}
