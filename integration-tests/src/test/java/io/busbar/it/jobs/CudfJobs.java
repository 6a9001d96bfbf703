package io.busbar.it.jobs;

import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.Cuda;
import ai.rapids.cudf.DType;
import ai.rapids.cudf.DeviceMemoryBuffer;
import ai.rapids.cudf.HostColumnVector;
import ai.rapids.cudf.HostMemoryBuffer;
import ai.rapids.cudf.Rmm;
import ai.rapids.cudf.RmmAllocationMode;
import ai.rapids.cudf.Scalar;
import ai.rapids.cudf.Table;
import io.busbar.collectives.CudfData;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import io.busbar.memory.DataType;
import io.busbar.memory.internal.cuda.DeviceBufferStore;
import io.busbar.plugin.internal.BusbarExecutorPlugin;
import io.busbar.shuffle.TableShuffle;
import io.busbar.shuffle.internal.table.TableBlockServer;
import io.busbar.tools.jobs.ExecutorQuery;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/** Jobs that need a GPU and cuDF. */
public final class CudfJobs {
  public static final Job ALL_REDUCE = Job.of(CudfJobs::allReduce);
  public static final Job MIXED_COLUMNS = Job.of(CudfJobs::mixedColumns);
  public static final Job BAD_KEY_COLUMN = Job.of(CudfJobs::badKeyColumn);
  public static final Job STOP_THE_PEER = Job.of(CudfJobs::stopThePeer);
  public static final Job LARGE = Job.of(CudfJobs::large);
  public static final Job PATHS = Job.of(CudfJobs::paths);

  private static final int COUNT = 3_000_000;
  private static final int LONG_ROWS = 500_000;
  private static final int LONG_TABLES = 60;

  private CudfJobs() {}

  /** Sums cuDF's buffers, which RMM allocates in the mode that the argument names. */
  static Set<String> allReduce(Driver driver) throws Exception {
    int mode = RmmAllocationMode.class.getField(driver.argument).getInt(null);
    ExecutorQuery.ask(driver.context, 2, () -> 0);
    return new HashSet<>(
        BarrierCollectives.<Integer, String>mapPartitions(
                driver.context.parallelize(List.of(), 2),
                (comm, rows) -> {
                  Rmm.initialize(mode, null, 512 << 20);
                  try (Cuda.Stream stream = new Cuda.Stream(true);
                      HostMemoryBuffer host = HostMemoryBuffer.allocate(8L * COUNT)) {
                    boolean right = true;
                    boolean shared = false;
                    for (int round = 0; round < 3; round++) {
                      try (DeviceMemoryBuffer device =
                          DeviceMemoryBuffer.allocate(8L * COUNT, stream)) {
                        long factor = comm.rank() + 1L + round;
                        IntStream.range(0, COUNT).forEach(i -> host.setLong(8L * i, i * factor));
                        device.copyFromHostBufferAsync(0, host, 0, host.getLength(), stream);
                        comm.allReduce(CudfData.of(device, DataType.LONG, stream), ReduceOp.SUM);
                        host.copyFromDeviceBuffer(device, stream);
                        long sum = 3 + 2L * round;
                        right &=
                            IntStream.range(0, COUNT).allMatch(i -> host.getLong(8L * i) == i * sum)
                                && device.getRefCount() == 1;
                        shared =
                            BusbarExecutorPlugin.runtime()
                                .gpus()
                                .first()
                                .require()
                                .driver()
                                .allocationAt(device.getAddress())
                                .shareable();
                      }
                    }
                    return List.of("right " + right + ", shared " + shared).iterator();
                  } finally {
                    Rmm.shutdown();
                  }
                })
            .collect());
  }

  private static String textOf(long key) {
    return key % 7 == 0 ? null : "row-" + key;
  }

  private static List<Long> listOf(long key) {
    return key % 5 == 0 ? null : LongStream.range(0, key % 4).boxed().toList();
  }

  /** Every third table is empty. A key comes in several tables. */
  private static long[] keysOf(int table) {
    return LongStream.range(0, table % 3 == 0 ? 0 : 500L * table).toArray();
  }

  @SuppressWarnings("unchecked")
  private static Table mixed(int index) {
    long[] keys = keysOf(index);
    var longs = new HostColumnVector.BasicType(true, DType.INT64);
    try (ColumnVector key = ColumnVector.fromLongs(keys);
        ColumnVector text =
            ColumnVector.fromStrings(
                Arrays.stream(keys).mapToObj(CudfJobs::textOf).toArray(String[]::new));
        ColumnVector list =
            ColumnVector.fromLists(
                new HostColumnVector.ListType(true, longs),
                Arrays.stream(keys).mapToObj(CudfJobs::listOf).toArray(List[]::new));
        ColumnVector struct = ColumnVector.makeStruct(key, text)) {
      return new Table(key, text, list, struct);
    }
  }

  /** Checks that all rows come out, and each key in one partition. */
  static String mixedColumns(Driver driver) {
    JavaRDD<Table> tables =
        driver.context.parallelize(IntStream.range(0, 9).boxed().toList(), 4).map(CudfJobs::mixed);
    List<Tuple2<Integer, String>> rows =
        TableShuffle.repartition(tables, Integer.parseInt(driver.argument), 0, 1)
            .flatMap(
                table -> {
                  try (table;
                      HostColumnVector key = table.getColumn(0).copyToHost();
                      HostColumnVector text = table.getColumn(1).copyToHost();
                      HostColumnVector list = table.getColumn(2).copyToHost();
                      HostColumnVector struct = table.getColumn(3).copyToHost()) {
                    List<Tuple2<Integer, String>> read = new ArrayList<>();
                    for (int i = 0; i < key.getRowCount(); i++) {
                      Object[] row = {
                        key.getLong(i),
                        text.isNull(i) ? null : text.getJavaString(i),
                        list.getList(i),
                        struct.getChildColumnView(0).getLong(i)
                      };
                      read.add(new Tuple2<>(TaskContext.getPartitionId(), Arrays.toString(row)));
                    }
                    return read.iterator();
                  }
                })
            .collect();
    List<String> expected =
        IntStream.range(0, 9)
            .mapToObj(CudfJobs::keysOf)
            .flatMapToLong(Arrays::stream)
            .mapToObj(key -> Arrays.toString(new Object[] {key, textOf(key), listOf(key), key}))
            .sorted()
            .toList();
    return "equal "
        + rows.stream().map(Tuple2::_2).sorted().toList().equals(expected)
        + ", together "
        + (rows.stream().distinct().count() == expected.stream().distinct().count());
  }

  static Object badKeyColumn(Driver driver) {
    return TableShuffle.repartition(
            driver.context.parallelize(List.of(1), 1).map(CudfJobs::mixed), 2, 4)
        .count();
  }

  /** Shuffles 230 MiB of consecutive numbers. */
  private static JavaRDD<Table> shuffledNumbers(Driver driver) {
    JavaRDD<Table> tables =
        driver
            .context
            .parallelize(IntStream.range(0, LONG_TABLES).boxed().toList(), 6)
            .map(
                index -> {
                  try (Scalar first = Scalar.fromLong((long) index * LONG_ROWS);
                      ColumnVector keys = ColumnVector.sequence(first, LONG_ROWS)) {
                    return new Table(keys);
                  }
                });
    return TableShuffle.repartition(tables, 3, 0);
  }

  private static boolean addUp(JavaRDD<Table> numbers) {
    long rows = (long) LONG_TABLES * LONG_ROWS;
    JavaRDD<Long> sums =
        numbers.map(
            table -> {
              try (table;
                  Scalar sum = table.getColumn(0).sum()) {
                return sum.getLong();
              }
            });
    return sums.fold(0L, Long::sum) == rows * (rows - 1) / 2;
  }

  /** The first reducer stops the other executor before it asks for a table. */
  static boolean stopThePeer(Driver driver) {
    List<Long> pids = List.copyOf(Inspect.pids(driver));
    return addUp(
        shuffledNumbers(driver)
            .mapPartitions(
                tables -> FaultJobs.injectOnce(tables, 0, () -> FaultJobs.stopTheOther(pids))));
  }

  /** Reads a shuffle twice, in between killing an executor if the argument says so. */
  static String large(Driver driver) throws Exception {
    JavaRDD<Table> shuffled = shuffledNumbers(driver);
    boolean right = addUp(shuffled);
    List<DeviceBufferStore.Tier> tiers = tiersInUse(driver);
    if (driver.argument.equals("kill")) {
      ProcessHandle.of(Inspect.pids(driver).iterator().next()).orElseThrow().destroyForcibly();
    }
    right &= addUp(shuffled);
    int last = driver.context.sc().newShuffleId();
    IntStream.range(0, last)
        .forEach(id -> driver.context.sc().cleaner().get().doCleanupShuffle(id, true));
    return "right " + right + " from " + tiers + ", then " + tiersInUse(driver);
  }

  private static List<DeviceBufferStore.Tier> tiersInUse(Driver driver) {
    return ExecutorQuery.ask(
            driver.context,
            2,
            () ->
                Stream.of(DeviceBufferStore.Tier.values())
                    .filter(
                        tier -> TableBlockServer.of(BusbarExecutorPlugin.runtime()).bytes(tier) > 0)
                    .toList())
        .values()
        .stream()
        .flatMap(List::stream)
        .distinct()
        .sorted()
        .toList();
  }

  static Set<String> paths(Driver driver) {
    return ExecutorQuery.traffic(driver.context, 2, "tables").keySet();
  }
}
