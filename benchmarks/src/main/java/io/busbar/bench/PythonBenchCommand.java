package io.busbar.bench;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static java.util.Objects.requireNonNull;

import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.tools.launch.Installation;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "python",
    description =
        "Times allreduce from Python on 2 ranks, beside Gloo and mpi4py. PYSPARK_PYTHON may name a"
            + " Python that has those.")
final class PythonBenchCommand implements Benchmark {
  private static final String SAMPLE = "sample\t";

  @Option(names = "--rounds", description = "Timed runs of each case. Default: ${DEFAULT-VALUE}.")
  int rounds = 5;

  @Option(names = "--gpu", description = "Instead, CUDA tensors and a step of DDP, beside Gloo.")
  boolean gpu;

  @Option(
      names = "--ddp",
      description = "Instead, a step of DDP with 17 million parameters on the CPUs, beside Gloo.")
  boolean ddp;

  /** The times, by workload and then by variant. */
  private final Map<String, Map<String, Samples>> samples = new LinkedHashMap<>();

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    Installation installation = Installation.fromLauncher();
    if (rounds < 1 || (gpu && (ddp || installation.gpuOptions().isEmpty()))) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, and --gpu needs a GPU and excludes --ddp.");
    }
    LocalRun.submit(
        new LocalRun.Cluster(2, 1, 1024),
        List.of(),
        List.of(
            "--py-files",
            installation.jar().toString(),
            installation.script("python_bench.py"),
            String.valueOf(rounds),
            gpu ? "gpu" : ddp ? "ddp" : "cpu"),
        this::record);
    results.add(table());
  }

  private void record(String line) {
    if (line.startsWith(SAMPLE)) {
      String[] fields = line.split("\t", -1);
      samples
          .computeIfAbsent(fields[1], work -> new TreeMap<>())
          .computeIfAbsent(fields[2], variant -> new Samples())
          .add(Double.parseDouble(fields[3]));
    }
  }

  private ResultTable table() {
    List<String> variants = List.copyOf(samples.values().iterator().next().keySet());
    List<String> baselines = variants.stream().filter(name -> !name.startsWith("busbar")).toList();
    List<String> headings = new ArrayList<>(List.of("work"));
    variants.forEach(variant -> headings.add(variant + ", µs"));
    baselines.forEach(baseline -> headings.add("vs " + baseline));
    var table = new ResultTable("", headings);
    samples.forEach(
        (work, byVariant) -> {
          List<Cell> cells = new ArrayList<>(List.of(label(work)));
          byVariant.values().forEach(times -> cells.add(times.toCell()));
          double busbar = requireNonNull(byVariant.get("busbar")).median();
          for (String baseline : baselines) {
            cells.add(ratio(requireNonNull(byVariant.get(baseline)).median() / busbar));
          }
          table.add(cells);
        });
    return table;
  }
}
