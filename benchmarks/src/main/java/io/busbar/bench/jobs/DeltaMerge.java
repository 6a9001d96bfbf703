package io.busbar.bench.jobs;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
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

  /** Makes the table as a copy of the original, which is written if it is missing. */
  static void createTarget(SparkSession spark, Path original, Path folder) throws IOException {
    if (!Files.exists(original)) {
      spark.table("events").write().format("delta").save(original.toUri().toString());
    }
    Path table = Files.createDirectories(folder).resolve("events-" + UUID.randomUUID());
    try (Stream<Path> files = Files.walk(original)) {
      for (Path file : files.toList()) {
        Files.copy(file, table.resolve(original.relativize(file)));
      }
    }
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
