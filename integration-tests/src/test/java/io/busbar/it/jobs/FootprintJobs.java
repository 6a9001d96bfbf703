package io.busbar.it.jobs;

import io.busbar.memory.internal.RawMemory;
import io.busbar.shuffle.internal.ShuffleRuntime;
import io.busbar.shuffle.internal.store.ShuffleStore;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;

/** Jobs that just fit their disk or their container on stock. They need one executor. */
public final class FootprintJobs {
  public static final Job ON_A_FULL_DISK = Job.of(FootprintJobs::onAFullDisk);
  public static final Job IN_A_FULL_CONTAINER = Job.of(FootprintJobs::inAFullContainer);

  private static final long MIB = 1 << 20;

  private FootprintJobs() {}

  /** Leaves room for a tenth more than stock's output, and runs the job both ways in it. */
  static String onAFullDisk(Driver driver) throws Exception {
    File disk = new File(driver.argument);
    // The executor puts its jars and native libraries there.
    driver.spark.range(10).repartition(2).javaRDD().count();
    long empty = disk.getUsableSpace();
    driver.useBusbar(false);
    JavaRDD<Row> trial = shuffled(driver);
    trial.count();
    long stocks = empty - disk.getUsableSpace();
    remove(trial, disk, empty);
    Path filler = disk.toPath().resolve("filler");
    Files.write(filler, new byte[(int) (empty - stocks * 11 / 10)]);
    long left = disk.getUsableSpace();
    List<String> answers = new ArrayList<>();
    try {
      for (boolean on : List.of(false, true)) {
        driver.useBusbar(on);
        JavaRDD<Row> rows = shuffled(driver);
        answers.add(Driver.digest(rows));
        // All of it must fit on the disk, since memory may have to be given back.
        onTheExecutor(driver, () -> shrunk(ShuffleRuntime.current().store()));
        answers.add((left - disk.getUsableSpace()) * 10 / stocks > 7 ? "on disk" : "not on disk");
        remove(rows, disk, left);
      }
    } finally {
      Files.delete(filler);
    }
    return String.join("; ", answers);
  }

  /**
   * Stores output, and then takes native memory until the job without that output would be 24 MiB
   * short of the container's size, which is the argument.
   */
  static String inAFullContainer(Driver driver) throws Exception {
    long limit = Long.parseLong(driver.argument) * MIB;
    driver.useBusbar(true);
    JavaRDD<Row> rows = shuffled(driver);
    String before = Driver.digest(rows);
    String memory = onTheExecutor(driver, () -> fillContainer(limit));
    return memory + " same=" + Driver.digest(rows).equals(before);
  }

  private static String fillContainer(long limit) throws Exception {
    ShuffleStore store = ShuffleRuntime.current().store();
    long stored = store.reservedBytes();
    long peak = 0;
    List<Long> ballast = new ArrayList<>();
    try {
      while (residentBytes() - store.reservedBytes() < limit - 24 * MIB) {
        ballast.add(RawMemory.UNSAFE.allocateMemory(8 * MIB));
        RawMemory.UNSAFE.setMemory(ballast.get(ballast.size() - 1), 8 * MIB, (byte) 1);
        peak = Math.max(peak, residentBytes());
        Thread.sleep(50);
      }
      return "stored=" + stored / MIB + " peak=" + peak / MIB;
    } finally {
      ballast.forEach(RawMemory.UNSAFE::freeMemory);
    }
  }

  /** As YARN's ProcfsBasedProcessTree counts. */
  private static long residentBytes() throws IOException {
    ProcessHandle self = ProcessHandle.current();
    long pages = 0;
    for (ProcessHandle process : Stream.concat(Stream.of(self), self.descendants()).toList()) {
      String stat = Files.readString(Path.of("/proc/" + process.pid() + "/stat"));
      pages += Long.parseLong(stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1)[21]);
    }
    return pages * RawMemory.UNSAFE.pageSize();
  }

  private static String shrunk(ShuffleStore store) throws IOException {
    store.shrinkTo(0);
    return "";
  }

  /** Its rows compress to about a third. */
  private static JavaRDD<Row> shuffled(Driver driver) {
    return driver
        .spark
        .range(0, 1_000_000, 1, 24)
        .selectExpr(
            "id", "hex(xxhash64(id)) AS key", "concat(repeat('a path/', 12), id % 97) AS url")
        .repartition(4, functions.col("key"))
        .javaRDD();
  }

  private static void remove(JavaRDD<Row> rows, File disk, long free) throws Exception {
    rows.rdd().cleanShuffleDependencies(true);
    Driver.await("the output is deleted", () -> disk.getUsableSpace() > free - MIB);
  }

  private static String onTheExecutor(
      Driver driver, org.apache.spark.api.java.function.Function0<String> work) {
    return driver.context.parallelize(List.of(0), 1).map(none -> work.call()).first();
  }
}
