package io.busbar.bench.jobs;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Merges the view {@code changes} into a Delta table of the view {@code events}. Delta caches a
 * table's log by its path, so each run has a table with a new name, alone in its folder.
 */
final class DeltaMerge {
  private DeltaMerge() {}

  /** Makes the table from copies of the events' files, so that every run starts from the same. */
  static void createTarget(SparkSession spark, Path folder) throws IOException {
    Path table = Files.createTempDirectory(Files.createDirectories(folder), "events-");
    for (String uri : spark.table("events").inputFiles()) {
      Path file = Path.of(URI.create(uri));
      Files.copy(file, table.resolve(file.getFileName()));
    }
    // Ids are random, so their range in a file would let the merge skip nothing.
    spark.sql("CONVERT TO DELTA parquet.`" + table.toAbsolutePath() + "` NO STATISTICS");
  }

  static void run(SparkSession spark, Path folder) throws IOException {
    spark.sql(
        "MERGE INTO delta.`"
            + tableIn(folder)
            + "` AS target USING changes ON target.event_id = changes.event_id"
            + " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *");
  }

  static Dataset<Row> target(SparkSession spark, Path folder) throws IOException {
    return spark.read().format("delta").load(tableIn(folder).toString());
  }

  private static Path tableIn(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      throw new IllegalStateException(
          "There is no table to merge into in " + folder + ". Call EtlWorkload.prepare first.");
    }
    try (Stream<Path> tables = Files.list(folder)) {
      return tables.findAny().orElseThrow().toAbsolutePath();
    }
  }
}
