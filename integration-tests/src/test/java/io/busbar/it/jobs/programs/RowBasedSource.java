package io.busbar.it.jobs.programs;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A DataSource V2 that prunes no columns, and gives rows that are not UnsafeRows. */
public final class RowBasedSource implements TableProvider {
  private static final int WIDE_COLUMNS = 120;

  @Override
  public StructType inferSchema(CaseInsensitiveStringMap options) {
    StructType schema = Columns.SCHEMA;
    while (Source.valueOf(options.get("source")) == Source.V2_WIDE
        && schema.length() < WIDE_COLUMNS) {
      schema = schema.add("unused" + schema.length(), DataTypes.IntegerType);
    }
    return schema;
  }

  @Override
  public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> options) {
    return new RowTable(Source.valueOf(options.get("source")), schema);
  }

  private record RowTable(Source source, StructType fields) implements SupportsRead {
    @Override
    @SuppressWarnings("deprecation") // Spark 3.5 has no default for it.
    public StructType schema() {
      return fields;
    }

    @Override
    public String name() {
      return source.name();
    }

    @Override
    public Set<TableCapability> capabilities() {
      return Set.of(TableCapability.BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
      return () -> new RowScan(source, fields);
    }
  }

  private record RowScan(Source source, StructType readSchema) implements Scan, Batch {
    @Override
    public String description() {
      return source.name();
    }

    @Override
    public Batch toBatch() {
      return this;
    }

    @Override
    public InputPartition[] planInputPartitions() {
      return new InputPartition[] {new Half(0), new Half(1)};
    }

    @Override
    public PartitionReaderFactory createReaderFactory() {
      return new Readers(source, readSchema.length());
    }
  }

  private record Half(int index) implements InputPartition {}

  private record Readers(Source source, int columns) implements PartitionReaderFactory {
    @Override
    public PartitionReader<InternalRow> createReader(InputPartition partition) {
      int first = ((Half) partition).index * source.rows / 2;
      List<Row> rows = new ArrayList<>(Tables.rows(source).subList(first, first + source.rows / 2));
      if (source == Source.V2_REORDERED) {
        Collections.shuffle(rows, new Random(TaskContext.get().taskAttemptId()));
      }
      return new Reader(rows.iterator(), new GenericInternalRow(columns));
    }
  }

  /** It fills one row again and again, as Spark allows. */
  private record Reader(Iterator<Row> rows, GenericInternalRow current)
      implements PartitionReader<InternalRow> {
    @Override
    public boolean next() {
      if (!rows.hasNext()) {
        return false;
      }
      Row row = rows.next();
      for (int i = 0; i < row.length(); i++) {
        current.update(i, CatalystTypeConverters.convertToCatalyst(row.get(i)));
      }
      return true;
    }

    @Override
    public InternalRow get() {
      return current;
    }

    @Override
    public void close() {}
  }
}
