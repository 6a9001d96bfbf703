package io.busbar.tools.jobs;

import static java.util.Objects.requireNonNull;

import io.busbar.memory.internal.cuda.CudaDriver;
import io.busbar.memory.internal.cuda.Gpu;
import io.busbar.plugin.internal.ExecutorRuntime;
import io.busbar.plugin.internal.Settings;
import io.busbar.shuffle.internal.ShufflePolicy;
import io.busbar.tools.cli.TextTable;
import io.busbar.tools.doctor.Diagnosis;
import io.busbar.tools.doctor.Diagnosis.Problem;
import io.busbar.transport.internal.link.ucx.RdmaDevices;
import io.busbar.transport.internal.link.ucx.UcxLink;
import io.busbar.transport.internal.link.ucx.UcxOptions;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.spark.SparkConf;
import org.jspecify.annotations.Nullable;

/**
 * The doctor's checks: what one executor has and lacks, and what is wrong with the cluster as a
 * whole.
 */
final class ExecutorChecks {
  /** UCX keeps a few MiB of queues in /dev/shm for each process. */
  private static final long MIN_SHM_BYTES = 32 << 20;

  private static final String SHIP_UCX =
      "bin/busbar pack-ucx, then --archives ucx.tar.gz#ucx --conf spark.busbar.ucx.home=ucx";

  private static final String CHECK_CARDS =
      "check that ibv_devinfo shows PORT_ACTIVE on both, and unset UCX_TLS and UCX_NET_DEVICES";

  private final ExecutorRuntime runtime;
  private final RdmaDevices rdma = RdmaDevices.ofThisHost();
  private final long freeShmBytes = new File("/dev/shm").getUsableSpace();
  private final @Nullable String kernelFailure;

  ExecutorChecks(ExecutorRuntime runtime) throws IOException {
    this.runtime = runtime;
    kernelFailure =
        runtime.gpus().usable().stream()
            .map(KernelCheck::failureOn)
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
  }

  Diagnosis.Executor describe() {
    Gpu gpu = runtime.gpus().first().gpu();
    return new Diagnosis.Executor(
        runtime.env().executorId(),
        runtime.env().blockManager().blockManagerId().host(),
        org.apache.spark.package$.MODULE$.SPARK_VERSION(),
        System.getProperty("java.version"),
        runtime.ucx().map(UcxLink::version).orElse(null),
        rdma.ports(),
        rdma.lockableBytes() == Long.MAX_VALUE ? null : rdma.lockableBytes(),
        freeShmBytes,
        gpu == null ? null : gpu.driver().name(),
        gpu == null
                || rdma.ports().isEmpty()
                || gpu.driver().remoteWrites() == CudaDriver.RemoteWrites.UNSAFE
            ? "no"
            : Files.exists(Path.of("/sys/module/nvidia_peermem")) ? "yes" : "only by DMA-BUF",
        gpu != null && kernelFailure == null);
  }

  List<Problem> problems() {
    String where = runtime.transport().self().name();
    List<Problem> problems = new ArrayList<>();
    if (runtime.ucx().isEmpty() && runtime.warning() != null) {
      problems.add(new Problem(where, runtime.warning(), SHIP_UCX));
    }
    if (rdma.whyUnusable() != null) {
      problems.add(
          new Problem(
              where,
              "RDMA is unused, as it may lock only "
                  + TextTable.bytes(rdma.lockableBytes())
                  + " of memory.",
              "ulimit -l unlimited before the worker starts, or LimitMEMLOCK=infinity in its"
                  + " systemd unit"));
    }
    if (runtime.sharesMemory() && freeShmBytes < MIN_SHM_BYTES) {
      problems.add(
          new Problem(
              where,
              "/dev/shm has only " + TextTable.bytes(freeShmBytes) + " free.",
              "mount -o remount,size=1g /dev/shm; in a container, --shm-size=1g, or an emptyDir"
                  + " with medium: Memory"));
    }
    if (runtime.gpus().first().gpu() == null
        && runtime.settings().conf().getInt("spark.executor.resource.gpu.amount", 0) > 0) {
      problems.add(
          new Problem(
              where,
              "Its GPU is unused: " + runtime.gpus().first().unavailableReason() + ".",
              KernelCheck.fixFor(runtime.gpus().first().unavailableReason())));
    }
    if (kernelFailure != null) {
      problems.add(
          new Problem(
              where,
              "Its GPU cannot run Busbar's kernels: " + kernelFailure,
              KernelCheck.fixFor(kernelFailure)));
    }
    return problems;
  }

  static List<Problem> ofCluster(
      SparkConf conf, List<Diagnosis.Executor> executors, List<Diagnosis.Pair> pairs) {
    List<Problem> problems = new ArrayList<>();
    var settings = new Settings(conf);
    settings
        .check()
        .forEach(
            typo -> problems.add(new Problem("the driver", typo, "correct or remove that key")));
    settings
        .memoryLimitWarning()
        .ifPresent(
            what ->
                problems.add(
                    new Problem(
                        "the executors",
                        what,
                        "raise spark.executor.memoryOverhead, or lower the limit")));
    new ShufflePolicy(conf)
        .fallbackReason()
        .ifPresent(
            why ->
                problems.add(
                    new Problem(
                        "the driver",
                        "Shuffles are stock's, because " + why,
                        "remove the setting that this names, or use Apache's Spark 3.5 to 4.3")));
    if (executors.stream().map(Diagnosis.Executor::ucx).filter(Objects::nonNull).distinct().count()
        > 1) {
      problems.add(
          new Problem("the cluster", "The executors have different releases of UCX.", SHIP_UCX));
    }
    Map<String, Diagnosis.Executor> byId =
        executors.stream().collect(Collectors.toMap(Diagnosis.Executor::id, executor -> executor));
    for (Diagnosis.Pair pair : pairs) {
      String where = "executors " + pair.from() + " and " + pair.to();
      List<Diagnosis.Executor> both =
          List.of(requireNonNull(byId.get(pair.from())), requireNonNull(byId.get(pair.to())));
      boolean haveCards = both.stream().noneMatch(end -> end.rdmaDevices().isEmpty());
      if (pair.lane().equals("netty") && both.stream().allMatch(end -> end.ucx() != null)) {
        nettyProblem(settings.ucxNetwork(), where, haveCards).ifPresent(problems::add);
      } else if (pair.lane().equals("ucx/tcp") && haveCards) {
        problems.add(
            new Problem(where, "They use TCP, though both have RDMA devices.", CHECK_CARDS));
      }
    }
    return problems;
  }

  /** Between hosts without RDMA, Netty is no problem unless the user has asked for UCX's TCP. */
  private static Optional<Problem> nettyProblem(
      UcxOptions.Network network, String where, boolean haveCards) {
    if (network == UcxOptions.Network.ANY) {
      return Optional.of(
          new Problem(
              where,
              "They use Netty, as UCX could not connect.",
              "--conf spark.busbar.ucx.port=7400, and open that port and the 16 after it"));
    } else if (!haveCards) {
      return Optional.empty();
    }
    return Optional.of(
        network == UcxOptions.Network.RDMA
            ? new Problem(where, "They use Netty, though both have RDMA devices.", CHECK_CARDS)
            : new Problem(
                where,
                "They use Netty, as Spark's security is on and UCX has none.",
                "on a network that you trust, --conf spark.busbar.ucx.trustedNetwork=true"));
  }
}
