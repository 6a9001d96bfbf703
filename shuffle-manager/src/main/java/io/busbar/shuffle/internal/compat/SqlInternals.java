package io.busbar.shuffle.internal.compat;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Field;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.internal.SQLConf;
import org.jspecify.annotations.Nullable;

/** The private parts of Spark SQL that Busbar reads. SQL may be absent from the class path. */
public final class SqlInternals {
  private record RowSerializer(Class<?> type, Field numFields, Field dataSize) {}

  /**
   * Spark's {@code UnsafeRowSerializer}, or null if it is absent or its fields differ. Rows are
   * then serialized like any other record.
   */
  private static final @Nullable RowSerializer ROW_SERIALIZER = findRowSerializer();

  private SqlInternals() {}

  public static boolean hasRowSerializer() {
    return ROW_SERIALIZER != null;
  }

  public static boolean isRowSerializer(Serializer serializer) {
    return ROW_SERIALIZER != null && serializer.getClass() == ROW_SERIALIZER.type;
  }

  public static int numFields(Serializer rowSerializer) {
    return (Integer) requireNonNull(read(requireNonNull(ROW_SERIALIZER).numFields, rowSerializer));
  }

  /** Adds to the "data size" SQL metric, by which adaptive execution judges the size of a stage. */
  public static void addDataSize(Serializer rowSerializer, long bytes) {
    if (read(requireNonNull(ROW_SERIALIZER).dataSize, rowSerializer) instanceof SQLMetric metric) {
      metric.add(bytes);
    }
  }

  /** Returns a setting of the active SQL session, or null. */
  public static @Nullable String sessionSetting(String key) {
    return hasRowSerializer() ? SQLConf.get().getConfString(key, null) : null;
  }

  static @Nullable Object read(Field field, Object holder) {
    try {
      return field.get(holder);
    } catch (IllegalAccessException e) {
      throw new LinkageError(e.toString(), e);
    }
  }

  private static @Nullable RowSerializer findRowSerializer() {
    try {
      Class<?> type = Class.forName("org.apache.spark.sql.execution.UnsafeRowSerializer");
      Field numFields = type.getDeclaredField("numFields");
      Field dataSize = type.getDeclaredField("dataSize");
      AccessibleObject.setAccessible(new Field[] {numFields, dataSize}, true);
      return numFields.getType() == int.class && dataSize.getType() == SQLMetric.class
          ? new RowSerializer(type, numFields, dataSize)
          : null;
    } catch (ReflectiveOperationException | LinkageError absent) {
      return null;
    }
  }
}
