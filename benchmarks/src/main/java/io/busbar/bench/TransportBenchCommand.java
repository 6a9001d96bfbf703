package io.busbar.bench;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.number;
import static io.busbar.bench.report.ResultTable.Cell.ratio;
import static java.util.Objects.requireNonNull;

import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.ResultTable.Cell;
import io.busbar.bench.report.Samples;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.launch.LocalRun;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "transport",
    description =
        "Times messages between two processes: Busbar on UCX and on Netty, and ucx_perftest.")
final class TransportBenchCommand implements Benchmark {
  private static final Map<String, String> SHARED_MEMORY = Map.of("UCX_TLS", "sm,self");
  private static final Map<String, String> TCP = Map.of("UCX_TLS", "tcp,self");
  private static final List<String> TESTS = List.of("latency", "bandwidth");
  private static final int LOAD_PAIRS = 4;

  @Option(
      names = "--sizes",
      split = ",",
      defaultValue = "8,4096,65536,1048576,16777216,268435456",
      description = "Bytes, in multiples of 8. Default: ${DEFAULT-VALUE}.")
  List<Long> sizes = new ArrayList<>();

  @Option(names = "--rounds", description = "Timed runs of each case. Default: ${DEFAULT-VALUE}.")
  int rounds = 5;

  @Option(
      names = "--thresholds",
      description = "Instead, compare eager sends, rendezvous and leases, near the thresholds.")
  boolean thresholds;

  @Option(names = "--load", description = "Instead, measure an idle process, and eight busy ones.")
  boolean load;

  /** Times one case. */
  private interface Variant {
    double micros(String test, long bytes) throws IOException, InterruptedException;
  }

  private final List<TransportPair> pairs = new ArrayList<>();

  private final Map<String, Samples> garbage = new HashMap<>();
  private long registrations;

  @Override
  public void run(ResultCollector results) throws IOException, InterruptedException {
    if (rounds < 1
        || sizes.stream().anyMatch(size -> size < 8 || size % 8 != 0 || size > 1 << 30)) {
      throw new IllegalArgumentException(
          "--rounds must be at least 1, and each of --sizes a multiple of 8 up to 1073741824.");
    }
    Path folder = Files.createTempDirectory("busbar-");
    try (ProgressBar bar = new ProgressBar()) {
      if (thresholds) {
        compareProtocols(folder, bar, results);
      } else if (load) {
        measureLoad(folder, bar, results);
      } else {
        compareWithPerftest(folder, bar, results);
      }
    } finally {
      pairs.forEach(TransportPair::close);
    }
    LocalRun.delete(folder);
  }

  private void compareWithPerftest(Path folder, ProgressBar bar, ResultCollector results)
      throws IOException, InterruptedException {
    TransportPair local = start(folder, SHARED_MEMORY, "ucx");
    Map<String, Variant> variants = new LinkedHashMap<>();
    variants.put("ucx_perftest", perftest(folder, SHARED_MEMORY));
    variants.put("Busbar", busbar(local, "shared", "ucx/(mapped|sysv|posix)"));
    variants.put("Busbar, plain memory", busbar(local, "plain", "ucx/(sysv|posix)"));
    addTables("Shared memory", variants, sizes, bar, results);

    variants.clear();
    variants.put("ucx_perftest", perftest(folder, TCP));
    variants.put("Busbar", busbar(start(folder, TCP, "ucx"), "plain", "ucx/tcp"));
    variants.put("Busbar on Netty", busbar(start(folder, Map.of(), "netty"), "plain", "netty"));
    addTables("TCP", variants, sizes, bar, results);
    results.addNote(
        String.format(
            Locale.ROOT,
            "On UCX: %d registrations in timed runs; at most %.0f bytes of garbage a message, on"
                + " both sides together.",
            registrations,
            garbage.values().stream().mapToDouble(Samples::median).max().orElse(Double.NaN)));
  }

  private void compareProtocols(Path folder, ProgressBar bar, ResultCollector results)
      throws IOException, InterruptedException {
    List<Long> sizesNearThresholds = List.of(1024L, 4096L, 8192L, 16_384L, 32_768L, 65_536L);
    for (Map<String, String> ucxEnvironment : List.of(SHARED_MEMORY, TCP)) {
      Map<String, Variant> variants = new LinkedHashMap<>();
      String path = ucxEnvironment.equals(TCP) ? "ucx/tcp" : "ucx/(sysv|posix)";
      variants.put(
          "eager", busbar(start(folder, ucxEnvironment, "ucx", "65536", "0"), "plain", path));
      TransportPair rendezvous = start(folder, ucxEnvironment, "ucx", "0", "0");
      variants.put("rendezvous", busbar(rendezvous, "plain", path));
      if (ucxEnvironment.equals(SHARED_MEMORY)) {
        variants.put("lease", busbar(rendezvous, "shared", "ucx/mapped"));
      }
      addTables(
          ucxEnvironment.equals(TCP) ? "TCP" : "Shared memory",
          variants,
          sizesNearThresholds,
          bar,
          results);
    }
  }

  private void measureLoad(Path folder, ProgressBar bar, ResultCollector results)
      throws IOException, InterruptedException {
    List<String> links = List.of("ucx", "netty");
    Map<String, List<TransportPair>> pairsByLink = new HashMap<>();
    for (String link : links) {
      bar.show(0, "starting " + link);
      List<TransportPair> loadPairs = new ArrayList<>();
      for (int i = 0; i < LOAD_PAIRS; i++) {
        loadPairs.add(start(folder, SHARED_MEMORY, link));
        loadPairs.get(i).measure("latency", "shared", 8, 20_000);
      }
      pairsByLink.put(link, loadPairs);
    }
    Map<String, Samples> samples = new HashMap<>();
    for (int round = 0; round < rounds; round++) {
      for (String link : links) {
        bar.show((double) round / rounds, link + " under load");
        List<TransportPair> loadPairs = requireNonNull(pairsByLink.get(link));
        samples
            .computeIfAbsent(link + " exchange", k -> new Samples())
            .add(latencyUnderLoad(loadPairs, LOAD_PAIRS));
        samples
            .computeIfAbsent(link + " burn", k -> new Samples())
            .add(latencyUnderLoad(loadPairs, 1));
      }
    }
    bar.show(1, "idling");
    var table =
        new ResultTable(
            "",
            List.of(
                "link",
                "8 processes exchange, µs",
                "2 exchange and 6 compute, µs",
                "idle, % of a core"));
    for (String link : links) {
      TransportPair pair = requireNonNull(pairsByLink.get(link)).get(0);
      pair.send("idle 10");
      double share = pair.answers().stream().mapToDouble(Double::parseDouble).max().orElseThrow();
      table.add(
          List.of(
              label(link),
              requireNonNull(samples.get(link + " exchange")).toCell(),
              requireNonNull(samples.get(link + " burn")).toCell(),
              number("%.1f", 100 * share)));
    }
    bar.clear();
    results.add(table);
  }

  /** Returns the 8-byte latency of the slowest of some pairs, while the other pairs compute. */
  private static double latencyUnderLoad(List<TransportPair> loadPairs, int exchanging)
      throws IOException, InterruptedException {
    for (int i = loadPairs.size() - 1; i >= 0; i--) {
      loadPairs.get(i).send(i < exchanging ? "latency shared 8 " + 2000 * exchanging : "burn 4");
    }
    double slowest = 0;
    for (int i = 0; i < loadPairs.size(); i++) {
      if (i < exchanging) {
        slowest = Math.max(slowest, loadPairs.get(i).cost().micros());
      } else {
        loadPairs.get(i).answers();
      }
    }
    return slowest;
  }

  /**
   * Adds a table for latency and one for bandwidth. The ratio is the second variant's value over
   * the first's.
   */
  private void addTables(
      String title,
      Map<String, Variant> variants,
      List<Long> cases,
      ProgressBar bar,
      ResultCollector results)
      throws IOException, InterruptedException {
    List<String> names = List.copyOf(variants.keySet());
    for (String test : TESTS) {
      boolean latency = test.equals("latency");
      List<String> headings = new ArrayList<>(List.of("size"));
      headings.addAll(names);
      headings.add(names.get(1) + " / " + names.get(0));
      var table = new ResultTable(title + (latency ? ", µs one way" : ", GB/s"), headings);
      for (long bytes : cases) {
        bar.show(
            (double) cases.indexOf(bytes) / cases.size(),
            title + ": " + test + " at " + TextTable.bytes(bytes));
        List<Samples> columns = names.stream().map(name -> new Samples()).toList();
        for (int round = 0; round < rounds; round++) {
          for (int i = 0; i < names.size(); i++) {
            double micros = requireNonNull(variants.get(names.get(i))).micros(test, bytes);
            columns.get(i).add(latency ? micros : bytes / micros / 1e3);
          }
        }
        List<Cell> row = new ArrayList<>(List.of(label(TextTable.bytes(bytes))));
        columns.forEach(column -> row.add(column.toCell()));
        row.add(ratio(columns.get(1).median() / columns.get(0).median()));
        table.add(row);
      }
      bar.clear();
      results.add(table);
    }
  }

  private static Variant perftest(Path folder, Map<String, String> ucxEnvironment) {
    UcxPerftest perftest = new UcxPerftest(folder, ucxEnvironment);
    return (test, bytes) ->
        perftest.micros(test.equals("latency"), bytes, count(bytes, ucxEnvironment.equals(TCP)));
  }

  private Variant busbar(TransportPair pair, String memory, String path)
      throws IOException, InterruptedException {
    boolean tcp = path.equals("netty") || path.equals("ucx/tcp");
    for (int i = 0; i < 3; i++) {
      for (String test : TESTS) {
        for (long bytes : new long[] {8, 16 << 10, 128 << 10}) {
          pair.measure(test, memory, bytes, count(bytes, tcp) / 2);
        }
      }
      // Leaves the cores to the JIT compiler.
      Thread.sleep(300);
    }
    return (test, bytes) -> {
      TransportPair.Cost cost = pair.measure(test, memory, bytes, count(bytes, tcp));
      if (!cost.path().matches(path)) {
        throw new IOException(
            "The path was " + cost.path() + ", but should have been " + path + ".");
      }
      if (cost.path().startsWith("ucx")) {
        registrations += cost.registrations();
        // In a short run, the process's background allocation would swamp that of the messages.
        if (count(bytes, tcp) >= 1000) {
          garbage
              .computeIfAbsent(path + " " + memory + " " + test + " " + bytes, k -> new Samples())
              .add(cost.garbage());
        }
      }
      return cost.micros();
    };
  }

  private static int count(long bytes, boolean tcp) {
    return (int) Math.min(tcp ? 4000 : 100_000, (1L << 30) / bytes);
  }

  private TransportPair start(Path folder, Map<String, String> ucxEnvironment, String... arguments)
      throws IOException, InterruptedException {
    TransportPair pair = new TransportPair(folder, ucxEnvironment, arguments);
    pairs.add(pair);
    return pair;
  }
}
