package io.busbar.shuffle.internal.compat;

import io.busbar.shuffle.internal.format.RowLayout;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.UserDefinedType;

/**
 * Finds the column types of a SQL shuffle. Spark gives its serializer only their number, but the
 * function that computes each row's partition has captured the exchange's attributes.
 */
public final class ExchangeSchema {
  /** The function is wrapped in another one, or two. */
  private static final int MAX_DEPTH = 3;

  private ExchangeSchema() {}

  /**
   * Returns the layout of the rows, which is unknown if this build of Spark has no such function.
   */
  public static RowLayout layoutOf(ShuffleDependency<?, ?, ?> dependency) {
    int columns = SqlInternals.numFields(dependency.serializer());
    List<Object> holders = List.of(dependency.rdd());
    for (int depth = 0; depth <= MAX_DEPTH; depth++) {
      List<Object> captured = holders.stream().flatMap(ExchangeSchema::fieldsOf).toList();
      for (Object value : captured) {
        if (value instanceof scala.collection.Seq<?> attributes
            && attributes.lengthCompare(columns) == 0
            && attributes.forall(Attribute.class::isInstance)) {
          List<DataType> types = new ArrayList<>();
          attributes.foreach(attribute -> types.add(((Attribute) attribute).dataType()));
          return layoutOf(types);
        }
      }
      holders = captured.stream().filter(value -> value.getClass().isSynthetic()).toList();
    }
    return RowLayout.UNKNOWN;
  }

  public static RowLayout layoutOf(List<DataType> types) {
    byte[] layout = new byte[types.size()];
    for (int column = 0; column < layout.length; column++) {
      layout[column] = encodingOf(types.get(column));
    }
    return new RowLayout(layout);
  }

  private static Stream<Object> fieldsOf(Object holder) {
    return Arrays.stream(holder.getClass().getDeclaredFields())
        .filter(field -> !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible())
        .flatMap(field -> Stream.ofNullable(SqlInternals.read(field, holder)));
  }

  /** Times have no leading zeros to drop, and compress better with their bytes in place. */
  private static byte encodingOf(DataType type) {
    if (type instanceof UserDefinedType<?> defined) {
      return encodingOf(defined.sqlType());
    } else if (type instanceof NullType) {
      return RowLayout.INT;
    } else if (!UnsafeRow.isFixedLength(type)) {
      return UnsafeRow.isMutable(type) ? RowLayout.RESERVED : RowLayout.VARIABLE;
    } else if (type instanceof FloatType) {
      return RowLayout.FOUR_BYTES;
    } else if (type instanceof LongType || type instanceof DecimalType) {
      return RowLayout.LONG;
    }
    return type.defaultSize() <= Integer.BYTES ? RowLayout.INT : RowLayout.EIGHT_BYTES;
  }
}
