package io.busbar.it.jobs;

import io.busbar.collectives.CollectiveException;
import io.busbar.collectives.Communicator;
import io.busbar.collectives.Data;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.collectives.spark.CollectiveFunction;
import io.busbar.memory.Buffer;
import io.busbar.memory.DataType;
import io.busbar.memory.MemoryKind;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.tools.jobs.ExecutorQuery;
import java.io.File;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

public final class CollectiveJobs {
  public static final Job EVERY_OPERATION = Job.of(CollectiveJobs::everyOperation);
  public static final Job OPEN_TWICE_IN_A_BARRIER_STAGE =
      Job.of(CollectiveJobs::openTwiceInABarrierStage);
  public static final Job BROADCAST_TEXT = Job.of(CollectiveJobs::broadcastText);
  public static final Job ON_THE_GPU = Job.of(CollectiveJobs::onTheGpu);
  public static final Job WITH_RANK_ONE = Job.of(CollectiveJobs::withRankOne);
  public static final Job ONE_RANK_TOO_MANY = Job.of(CollectiveJobs::oneRankTooMany);
  public static final Job EVERY_RANK_IS_THE_ROOT = Job.of(CollectiveJobs::everyRankIsTheRoot);
  public static final Job WITH_A_PROFILE = Job.of(CollectiveJobs::withAProfile);
  public static final Job ON_SEVERAL_RANKS = Job.of(CollectiveJobs::onSeveralRanks);
  public static final Job FROM_TWO_THREADS = Job.of(CollectiveJobs::fromTwoThreads);
  public static final Job CANCELLED = Job.of(CollectiveJobs::cancelled);
  public static final Job FIFTY_STAGES = Job.of(CollectiveJobs::fiftyStages);
  public static final Job OUTSIDE_A_BARRIER_STAGE = Job.of(CollectiveJobs::outsideABarrierStage);

  private CollectiveJobs() {}

  private static <T> List<T> onRanks(Driver driver, CollectiveFunction<Integer, T> function) {
    ExecutorQuery.ask(driver.context, driver.executors(), () -> 0);
    return BarrierCollectives.mapPartitions(driver.context.parallelize(List.of(7), 2), function)
        .collect();
  }

  /** One of the two ranks has no rows. */
  static List<String> everyOperation(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          long[] small = {rows.hasNext() ? rows.next() : 0, comm.rank()};
          comm.allReduce(small, ReduceOp.SUM);
          double[] large = new double[3_000_001];
          Arrays.setAll(large, i -> (double) i * (comm.rank() + 1));
          comm.allReduce(large, ReduceOp.SUM);
          byte[] word = (comm.rank() == 1 ? "hello" : "-----").getBytes(StandardCharsets.UTF_8);
          comm.broadcast(word, 1);
          comm.barrier();
          boolean right = IntStream.range(0, large.length).allMatch(i -> large[i] == 3.0 * i);
          return List.of(
                  Arrays.toString(small)
                      + " "
                      + right
                      + " "
                      + new String(word, StandardCharsets.UTF_8))
              .iterator();
        });
  }

  @SuppressWarnings("deprecation")
  static List<Integer> openTwiceInABarrierStage(Driver driver) {
    ClassTag<Integer> tag = ClassTag$.MODULE$.apply(Integer.class);
    return driver
        .context
        .parallelize(List.of(1, 2), 2)
        .rdd()
        .barrier()
        .mapPartitions(
            (scala.Function1<scala.collection.Iterator<Integer>, scala.collection.Iterator<Integer>>
                    & Serializable)
                rows -> {
                  int[] value = {rows.next()};
                  for (int i = 0; i < 2; i++) {
                    try (Communicator comm = BarrierCollectives.open()) {
                      comm.allReduce(value, ReduceOp.SUM);
                    }
                  }
                  return scala.collection.JavaConverters.asScalaIterator(
                      List.of(value[0]).iterator());
                },
            false,
            tag)
        .toJavaRDD()
        .collect();
  }

  static List<Boolean> broadcastText(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          byte[] text = "text-of-a-broadcast".repeat(100_000).getBytes(StandardCharsets.UTF_8);
          byte[] data = comm.rank() == 0 ? text.clone() : new byte[text.length];
          comm.broadcast(data, 0);
          comm.allReduce(Data.of(data), ReduceOp.OR); // It takes the ranks' own sockets.
          return List.of(Arrays.equals(data, text)).iterator();
        });
  }

  static List<Float> onTheGpu(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          try (Buffer buffer = comm.allocate(MemoryKind.DEVICE, 4 << 20)) {
            float[] values = new float[1 << 20];
            Arrays.fill(values, comm.rank() + 1);
            buffer.write(0, values);
            comm.allReduce(buffer, DataType.FLOAT, ReduceOp.SUM);
            buffer.read(0, values);
            return IntStream.range(0, values.length).mapToObj(i -> values[i]).distinct().iterator();
          }
        });
  }

  /** Rank 1 misbehaves as the argument says, between allreduces. */
  static List<Double> withRankOne(Driver driver) {
    String behaviour = driver.argument;
    return onRanks(
        driver,
        (comm, rows) -> {
          double[] data =
              new double[behaviour.equals("miscounting") && comm.rank() == 1 ? 10 : 1_000_000];
          for (int step = 0; step < 6; step++) {
            if (comm.rank() == 1 && step == 3) {
              switch (behaviour) {
                case "throwing" -> throw new IllegalArgumentException("bad row");
                case "skipping" -> {
                  continue;
                }
                case "late" -> Thread.sleep(9000);
                case "stopped" -> FaultJobs.stop(ProcessHandle.current().pid(), 7);
                case "killed" -> new Thread(() -> Runtime.getRuntime().halt(1)).start();
                default -> {
                  return List.of(0.0).iterator();
                }
              }
            }
            data[0] = 1;
            comm.allReduce(data, ReduceOp.SUM);
          }
          while (behaviour.equals("killed")) {
            comm.allReduce(data, ReduceOp.MAX);
          }
          return List.of(data[0]).iterator();
        });
  }

  static Object oneRankTooMany(Driver driver) {
    return BarrierCollectives.mapPartitions(
            driver.context.parallelize(List.of(), 3), (comm, rows) -> rows)
        .collect();
  }

  static List<Integer> everyRankIsTheRoot(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          comm.broadcast(new int[1], comm.rank());
          return rows;
        });
  }

  /** Takes how many ranks, and the task CPUs of some RDDs in their stage: "4 parent=1 self=2". */
  static int withAProfile(Driver driver) {
    ExecutorQuery.ask(driver.context, driver.executors(), () -> 0);
    String[] words = driver.argument.split(" ", -1);
    List<String> places = List.of(words).subList(1, words.length);
    JavaRDD<Integer> rows = driver.context.parallelize(List.of(), Integer.parseInt(words[0]));
    JavaRDD<Integer> sizes =
        BarrierCollectives.mapPartitions(
            rows.map(row -> row), (comm, none) -> List.of(comm.size()).iterator());
    for (String place : places) {
      int cpus = Integer.parseInt(place.split("=", 2)[1]);
      (place.startsWith("parent") ? rows : sizes)
          .withResources(
              new ResourceProfileBuilder().require(new TaskResourceRequests().cpus(cpus)).build());
    }
    return sizes.collect().get(0);
  }

  /** A class that only the application's jar has. */
  static final class Word {
    String text;
  }

  /** Uses every kind of call once, on as many ranks as the argument says. */
  static Set<String> onSeveralRanks(Driver driver) {
    ExecutorQuery.ask(driver.context, driver.executors(), () -> 0);
    int size = Integer.parseInt(driver.argument);
    return new HashSet<>(
        BarrierCollectives.<Integer, String>mapPartitions(
                driver.context.parallelize(List.of(), size),
                (comm, rows) -> {
                  Word mine = new Word();
                  mine.text = "" + comm.rank();
                  Word merged =
                      comm.allReduceObject(
                          mine,
                          (a, b) -> {
                            a.text += b.text;
                            return a;
                          });
                  double[] noise = new Random(comm.rank()).doubles(700_001).toArray();
                  noise[5] = comm.rank() == 1 ? Double.NaN : 0;
                  double[] least = noise.clone();
                  double[] kept = noise.clone();
                  comm.reduce(Data.of(kept), ReduceOp.SUM, 1);
                  boolean untouched = comm.rank() == 1 || Arrays.equals(kept, noise);
                  comm.async().allReduce(Data.of(noise), ReduceOp.SUM).join();
                  comm.allReduce(least, ReduceOp.MIN);
                  int[] halves = {1};
                  try (Communicator half = comm.split(comm.rank() % 2, 0)) {
                    half.allReduce(halves, ReduceOp.SUM);
                  }
                  comm.allReduce(halves, ReduceOp.MAX);
                  long distinct =
                      comm.allGatherObjects(Arrays.hashCode(noise)).stream().distinct().count();
                  return List.of(
                          merged.text
                              + ", "
                              + distinct
                              + " sum, min "
                              + least[5]
                              + ", untouched "
                              + untouched
                              + ", largest half "
                              + halves[0])
                      .iterator();
                })
            .collect());
  }

  static Object fromTwoThreads(Driver driver) {
    return onRanks(
        driver,
        (comm, rows) -> {
          Thread.sleep(500L * comm.rank());
          var other =
              comm.rank() == 0
                  ? CompletableFuture.runAsync(comm::barrier, task -> new Thread(task).start())
                  : null;
          comm.barrier();
          return Stream.ofNullable(other).map(CompletableFuture::join).iterator();
        });
  }

  /** Cancels a job whose ranks are busy, or wait for each other, and returns why they ended. */
  static Object cancelled(Driver driver) throws Exception {
    boolean stuck = driver.argument.equals("stuck");
    String folder = Files.createTempDirectory(Path.of(""), "ranks").toAbsolutePath().toString();
    var job =
        BarrierCollectives.mapPartitions(
                driver.context.parallelize(List.of(), 2),
                (comm, rows) -> {
                  Files.writeString(Path.of(folder, "started" + comm.rank()), "");
                  try {
                    while (true) {
                      if (stuck) {
                        comm.receive(Data.of(new int[1]), 1 - comm.rank());
                      }
                      comm.barrier();
                    }
                  } catch (CollectiveException e) {
                    Files.createFile(
                        Path.of(folder, e.getMessage().contains("cancelled") + "" + comm.rank()));
                    throw e;
                  }
                })
            .collectAsync();
    Driver.await("the ranks run", () -> new File(folder).list().length == 2);
    job.cancel(false);
    Driver.await("the ranks end", () -> new File(folder).list().length == 4);
    return Stream.of(new File(folder).list())
        .filter(name -> !name.startsWith("started"))
        .sorted()
        .toList();
  }

  static Object fiftyStages(Driver driver) throws Exception {
    driver.argument = "2";
    return growthOverFifty(driver, () -> onSeveralRanks(driver));
  }

  /** Returns by how much threads, descriptors and memory grow over 50 runs of a job. */
  static Object growthOverFifty(Driver driver, Runnable job) throws Exception {
    Callable<long[]> held =
        () -> {
          Thread.sleep(2500); // The threads of asynchronous calls end after a second.
          return ExecutorQuery.ask(
                  driver.context,
                  driver.executors(),
                  () ->
                      new long[] {
                        Thread.getAllStackTraces().keySet().stream()
                            .filter(thread -> thread.getName().startsWith("busbar"))
                            .count(),
                        Stream.of(new File("/proc/self/fd").listFiles())
                            .filter(file -> file.exists() && !file.isFile())
                            .count(),
                        BusbarExecutorPlugin.runtime().collectivesPool().usedBytes()
                      })
              .values()
              .iterator()
              .next();
        };
    job.run();
    long[] before = held.call();
    for (int run = 0; run < 50; run++) {
      job.run();
    }
    long[] after = held.call();
    after[1] -= 2; // Spark's executors connect to each other when they first share a broadcast.
    return IntStream.range(0, 3).mapToObj(i -> Math.max(0, after[i] - before[i])).toList();
  }

  static Object outsideABarrierStage(Driver driver) {
    return driver
        .context
        .parallelize(List.of(1), 1)
        .map(row -> BarrierCollectives.open().rank())
        .collect();
  }
}
