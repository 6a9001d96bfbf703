package io.busbar.sql.internal.compare;

import java.util.Arrays;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.expressions.XXH64;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.ObjectType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Computes the {@link RowsHash} of a sequence of rows. Spark's own hash functions do not suit: they
 * skip nulls, reject maps, and cannot allow for rounding.
 */
public final class RowHasher {

  /**
   * A floating-point value from this magnitude up is hashed exactly instead of summed, so that no
   * sum overflows.
   */
  private static final double LARGEST = 1e280;

  private final StructType schema;
  private long rows;
  private long exact;
  private long rough;
  private double sum;
  private double magnitude;

  // Of the current row.
  private long floats;
  private long others;
  private double rowSum;

  public RowHasher(StructType schema) {
    this.schema = schema;
  }

  public void add(InternalRow row) {
    floats = 0;
    others = 0;
    rowSum = 0;
    addFields(row, schema, 0);
    rows++;
    exact += XXH64.hashLong(floats, others);
    rough += XXH64.hashLong(0, others);
    sum += rowSum * factor(others);
  }

  public RowsHash result() {
    String columns =
        Arrays.stream(schema.fields())
            .map(field -> field.name() + " " + field.dataType().catalogString())
            .collect(Collectors.joining(", "));
    return new RowsHash(columns, rows, exact, rough, sum, magnitude);
  }

  private void addFields(InternalRow row, StructType type, long path) {
    StructField[] fields = type.fields();
    for (int i = 0; i < fields.length; i++) {
      addValue(row, i, fields[i].dataType(), XXH64.hashInt(i, path));
    }
  }

  /**
   * Adds one value to the hashes of the current row.
   *
   * @param path a hash of the value's position in its row, through any nested structs, arrays and
   *     maps
   */
  private void addValue(SpecializedGetters holder, int index, DataType type, long path) {
    if (type instanceof UserDefinedType<?> own) {
      addValue(holder, index, own.sqlType(), path);
      return;
    } else if (holder.isNullAt(index) || type instanceof ObjectType) {
      return;
    }
    Object value = holder.get(index, type);
    others += path;
    if (type instanceof StructType struct) {
      addFields((InternalRow) value, struct, path);
    } else if (type instanceof ArrayType array) {
      ArrayData items = (ArrayData) value;
      others += XXH64.hashInt(~items.numElements(), path);
      for (int i = 0; i < items.numElements(); i++) {
        addValue(items, i, array.elementType(), XXH64.hashInt(i, path));
      }
    } else if (type instanceof MapType map) {
      addEntries((MapData) value, map, path);
    } else if ((value instanceof Double || value instanceof Float)
        && Math.abs(((Number) value).doubleValue()) < LARGEST) {
      double number = ((Number) value).doubleValue();
      floats += XXH64.hashLong(Double.doubleToLongBits(number), path);
      rowSum += number * factor(path);
      magnitude += Math.abs(number);
    } else {
      others += XXH64.hashLong(hashOf(value), path);
    }
  }

  /** A map has no order, so the path of each value is derived from its key. */
  private void addEntries(MapData entries, MapType type, long path) {
    for (int i = 0; i < entries.numElements(); i++) {
      long before = others + floats;
      addValue(entries.keyArray(), i, type.keyType(), path);
      addValue(entries.valueArray(), i, type.valueType(), others + floats - before);
    }
  }

  private static long hashOf(Object value) {
    if (value instanceof Long || value instanceof Integer) {
      return ((Number) value).longValue();
    } else if (value instanceof byte[] bytes) {
      return UTF8String.fromBytes(bytes).hashCode();
    }
    return value instanceof UTF8String ? value.hashCode() : value.toString().hashCode();
  }

  /** Returns a pseudo-random weight from 0.5 to 1. */
  private static double factor(long hash) {
    return 0.5 + (hash >>> 11) * 0x1p-54;
  }
}
