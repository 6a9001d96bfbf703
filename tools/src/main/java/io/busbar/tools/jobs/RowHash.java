package io.busbar.tools.jobs;

import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.sort_array;
import static org.apache.spark.sql.functions.xxhash64;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.StructField;

/**
 * Hashes of a query's rows, which do not depend on the order inside lists. The hashes of single
 * rows are combined outside Spark SQL, because the optimizer would drop a sort below an aggregate.
 */
public final class RowHash {
  private static final long ODD_FACTOR = 0x9E3779B97F4A7C15L;

  private RowHash() {}

  /** Runs the query. The hash does not depend on the order of its rows. */
  public static long of(Dataset<Row> query) {
    return hashes(query).fold(0L, Long::sum);
  }

  /** Runs the query. The hash depends on the order of its rows, but not on their partitioning. */
  public static long inOrder(Dataset<Row> query) {
    long hash = 0;
    for (long[] part : hashes(query).mapPartitions(RowHash::polynomial).collect()) {
      hash = hash * part[1] + part[0];
    }
    return hash;
  }

  /** Returns a partition's polynomial hash, and the factor to the power of its number of rows. */
  private static Iterator<long[]> polynomial(Iterator<Long> hashes) {
    long hash = 0;
    long power = 1;
    while (hashes.hasNext()) {
      hash = hash * ODD_FACTOR + hashes.next();
      power *= ODD_FACTOR;
    }
    return List.of(new long[] {hash, power}).iterator();
  }

  private static JavaRDD<Long> hashes(Dataset<Row> query) {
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
        .map(row -> row.getLong(0));
  }
}
