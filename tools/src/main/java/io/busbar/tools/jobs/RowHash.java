package io.busbar.tools.jobs;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.sort_array;
import static org.apache.spark.sql.functions.xxhash64;

import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.StructField;

/** A hash of a query's rows that depends neither on their order nor on the order inside lists. */
public final class RowHash {
  private RowHash() {}

  /**
   * Runs the query. The rows' hashes are added outside Spark SQL, because the optimizer would drop
   * a sort below an aggregate.
   */
  public static long of(Dataset<Row> query) {
    List<Column> parts = new ArrayList<>();
    for (StructField field : query.schema().fields()) {
      Column column = col(field.name());
      parts.add(column.isNull()); // xxhash64 skips a null.
      parts.add(field.dataType() instanceof ArrayType ? sort_array(column) : column);
    }
    return query
        .select(xxhash64(parts.toArray(Column[]::new)))
        .queryExecution()
        .toRdd()
        .toJavaRDD()
        .map(row -> row.getLong(0))
        .fold(0L, Long::sum);
  }
}
