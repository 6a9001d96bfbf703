package io.busbar.bench.jobs;

import static io.busbar.bench.report.ResultTable.Cell.label;
import static io.busbar.bench.report.ResultTable.Cell.ratio;

import ai.rapids.cudf.ColumnVector;
import ai.rapids.cudf.JCudfSerialization;
import ai.rapids.cudf.PartitionedTable;
import ai.rapids.cudf.PinnedMemoryPool;
import ai.rapids.cudf.Rmm;
import ai.rapids.cudf.RmmAllocationMode;
import ai.rapids.cudf.Scalar;
import ai.rapids.cudf.Table;
import io.busbar.bench.report.ResultTable;
import io.busbar.bench.report.Samples;
import io.busbar.shuffle.TableShuffle;
import io.busbar.shuffle.internal.ShuffleSettings;
import io.busbar.tools.cli.ProgressBar;
import io.busbar.tools.jobs.ExecutorQuery;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.HashPartitioner;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Shuffles 4 GiB of cuDF tables by Busbar, and by cuDF's serializer through stock's shuffle. */
record TableShuffleBench(JavaSparkContext spark) {
  private static final int TABLES = 32;
  private static final int ROWS = 4 << 20;
  private static final int COLUMNS = 4;
  private static final int REDUCERS = 8;

  ResultTable compare(int rounds) {
    ExecutorQuery.ask(spark, 2, TableShuffleBench::startCudf);
    JavaRDD<Table> tables =
        spark
            .parallelize(IntStream.range(0, TABLES).boxed().toList(), REDUCERS)
            .map(TableShuffleBench::generate);
    Samples stock = new Samples();
    Samples busbar = new Samples();
    for (int round = -1; round < rounds; round++) {
      ProgressBar.report((round + 1.0) / (rounds + 1), "shuffling tables");
      spark.setLocalProperty(ShuffleSettings.ENABLED.key(), "false");
      double theirs = seconds(serialized(tables));
      spark.setLocalProperty(ShuffleSettings.ENABLED.key(), null);
      double ours = seconds(TableShuffle.repartition(tables, REDUCERS, 0));
      System.gc(); // So that Spark removes both shuffles.
      if (round >= 0) {
        stock.add(theirs);
        busbar.add(ours);
      }
    }
    var result =
        new ResultTable(
            "", List.of("4 GiB of tables", "through the host and stock, s", "Busbar, s", "ratio"));
    result.add(
        List.of(
            label(String.join(", ", ExecutorQuery.traffic(spark, 2, "tables").keySet())),
            stock.toCell(),
            busbar.toCell(),
            ratio(stock.median() / busbar.median())));
    return result;
  }

  private static boolean startCudf() {
    if (!Rmm.isInitialized()) {
      Rmm.initialize(RmmAllocationMode.POOL, null, 2L << 30);
      PinnedMemoryPool.initialize(512 << 20);
    }
    return true;
  }

  private static Table generate(int index) {
    try (Scalar first = Scalar.fromLong((long) index * ROWS);
        ColumnVector keys = ColumnVector.sequence(first, ROWS)) {
      return new Table(Collections.nCopies(COLUMNS, keys).toArray(ColumnVector[]::new));
    }
  }

  private static double seconds(JavaRDD<Table> shuffled) {
    long start = System.nanoTime();
    long sum =
        shuffled
            .map(
                table -> {
                  try (table;
                      Scalar part = table.getColumn(COLUMNS - 1).sum()) {
                    return part.getLong();
                  }
                })
            .fold(0L, Long::sum);
    long rows = (long) TABLES * ROWS;
    if (sum != rows * (rows - 1) / 2) {
      throw new IllegalStateException("The shuffled tables have other rows.");
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private static JavaRDD<Table> serialized(JavaRDD<Table> tables) {
    return tables
        .flatMapToPair(TableShuffleBench::serialize)
        .partitionBy(new HashPartitioner(REDUCERS))
        .map(
            piece -> {
              try (var read =
                  JCudfSerialization.readTableFrom(new ByteArrayInputStream(piece._2()))) {
                return new Table(
                    IntStream.range(0, COLUMNS)
                        .mapToObj(read.getTable()::getColumn)
                        .toArray(ColumnVector[]::new));
              }
            });
  }

  private static Iterator<Tuple2<Integer, byte[]>> serialize(Table table) throws IOException {
    List<Tuple2<Integer, byte[]>> pieces = new ArrayList<>();
    var host = new ai.rapids.cudf.HostColumnVector[COLUMNS];
    try (table;
        PartitionedTable sorted = table.onColumns(0).hashPartition(REDUCERS)) {
      Arrays.setAll(host, column -> sorted.getColumn(column).copyToHost());
      int[] starts = sorted.getPartitions();
      for (int i = 0; i < REDUCERS; i++) {
        int rows = (i + 1 < REDUCERS ? starts[i + 1] : ROWS) - starts[i];
        var bytes = new ByteArrayOutputStream(rows * COLUMNS * Long.BYTES + 1024);
        JCudfSerialization.writeToStream(host, bytes, starts[i], rows);
        pieces.add(new Tuple2<>(i, bytes.toByteArray()));
      }
      Arrays.stream(host).forEach(ai.rapids.cudf.HostColumnVector::close);
    }
    return pieces.iterator();
  }
}
