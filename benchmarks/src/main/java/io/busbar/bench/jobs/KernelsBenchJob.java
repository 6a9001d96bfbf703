package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;

import io.busbar.bench.report.JobResults;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.RawMemory;
import io.busbar.memory.internal.pool.SlabSource;
import io.busbar.memory.internal.reduction.ElementwiseOp;
import io.busbar.memory.internal.reduction.HostReduction;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/**
 * Times the reduction of one frame of a ring buffer, in the cache, with JMH. Its arguments are the
 * options of the JVMs that JMH starts.
 */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@OperationsPerInvocation(KernelsBenchJob.KIB)
@Fork(1)
@Warmup(iterations = 3, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 100, timeUnit = TimeUnit.MILLISECONDS)
public class KernelsBenchJob {
  static final int KIB = 32;

  private static final int BYTES = KIB << 10;
  private static final List<String> KERNELS = List.of("sum", "average", "product", "minimum");

  /** Not a power of two, which is the slower case. */
  private static final int RANKS = 3;

  @Param("DOUBLE")
  public DataType type = DataType.DOUBLE;

  private final HostReduction reduction = new HostReduction();
  private final long target = SlabSource.HOST.allocate(BYTES);
  private final long operand = SlabSource.HOST.allocate(BYTES);

  public static void main(String[] jvmOptions) throws RunnerException {
    Samples copy = measure("copy", DataType.DOUBLE, jvmOptions);
    List<String> headings = new ArrayList<>(List.of("type"));
    headings.addAll(KERNELS);
    headings.add("the sum, in copies");
    var table = new ResultTable("ns for each KiB; a copy takes " + copy, headings);
    for (DataType type : DataType.values()) {
      List<Samples> times = new ArrayList<>();
      for (String kernel : KERNELS) {
        times.add(measure(kernel, type, jvmOptions));
      }
      List<Cell> row = new ArrayList<>(List.of(label(type.name())));
      times.forEach(time -> row.add(time.toCell()));
      row.add(number("%.1f", times.get(0).median() / copy.median()));
      table.add(row);
    }
    JobResults.send(table);
  }

  private static Samples measure(String kernel, DataType type, String[] jvmOptions)
      throws RunnerException {
    var options =
        new OptionsBuilder()
            .include("KernelsBenchJob." + kernel)
            .param("type", type.name())
            .jvmArgsAppend(jvmOptions)
            .shouldFailOnError(true)
            .verbosity(VerboseMode.SILENT);
    var samples = new Samples();
    for (var fork : new Runner(options.build()).runSingle().getBenchmarkResults()) {
      fork.getIterationResults().forEach(run -> samples.add(run.getPrimaryResult().getScore()));
    }
    return samples;
  }

  /** As any floating-point type, these bytes are an ordinary number. */
  @Setup
  public void fill() {
    byte[] bytes = new byte[BYTES];
    Arrays.fill(bytes, (byte) 0x3c);
    RawMemory.view(target, BYTES).put(bytes);
    RawMemory.view(operand, BYTES).put(bytes);
  }

  @Benchmark
  public void copy() {
    RawMemory.copy(operand, target, BYTES);
  }

  @Benchmark
  public void sum() {
    reduction.reduce(ElementwiseOp.SUM, type, null, target, operand, BYTES, 1);
  }

  @Benchmark
  public void average() {
    reduction.reduce(ElementwiseOp.SUM, type, null, target, operand, BYTES, RANKS);
  }

  @Benchmark
  public void product() {
    reduction.reduce(ElementwiseOp.PRODUCT, type, null, target, operand, BYTES, 1);
  }

  @Benchmark
  public void minimum() {
    reduction.reduce(ElementwiseOp.MIN, type, null, target, operand, BYTES, 1);
  }
}
