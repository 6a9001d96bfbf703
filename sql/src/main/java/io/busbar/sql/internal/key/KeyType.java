package io.busbar.sql.internal.key;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;

/**
 * How a SQL type is stored in an {@code UnsafeRow}, as far as {@link NormalizedKey} needs to know.
 *
 * @param parts the fields of a struct, or the element of an array
 */
record KeyType(Kind kind, List<KeyType> parts) {
  enum Kind {
    NOTHING,
    BOOLEAN,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    WIDE_DECIMAL,
    BYTES,
    STRUCT,
    ARRAY
  }

  /** Returns nothing for a type whose order is unknown. */
  static Optional<KeyType> of(DataType type) {
    if (type instanceof UserDefinedType<?> defined) {
      return of(defined.sqlType());
    } else if (type instanceof StructType struct) {
      return nested(
          Kind.STRUCT, Arrays.stream(struct.fields()).map(StructField::dataType).toList());
    } else if (type instanceof ArrayType array) {
      return nested(Kind.ARRAY, List.of(array.elementType()));
    }
    return Optional.ofNullable(kindOfAtom(type)).map(kind -> new KeyType(kind, List.of()));
  }

  private static Optional<KeyType> nested(Kind kind, List<DataType> partTypes) {
    List<KeyType> parts = partTypes.stream().flatMap(part -> of(part).stream()).toList();
    return parts.size() == partTypes.size()
        ? Optional.of(new KeyType(kind, parts))
        : Optional.empty();
  }

  private static @Nullable Kind kindOfAtom(DataType type) {
    if (type instanceof DecimalType decimal) {
      return decimal.precision() <= Decimal.MAX_LONG_DIGITS() ? Kind.LONG : Kind.WIDE_DECIMAL;
    } else if (DataTypes.StringType.equals(type)) {
      return Kind.BYTES;
    }
    // By name, since older releases lack some of the classes.
    return switch (type.getClass().getName().replace("org.apache.spark.sql.types.", "")) {
      case "NullType$" -> Kind.NOTHING;
      case "BooleanType$" -> Kind.BOOLEAN;
      case "ByteType$" -> Kind.BYTE;
      case "ShortType$" -> Kind.SHORT;
      case "IntegerType$", "DateType$", "YearMonthIntervalType" -> Kind.INT;
      case "LongType$", "TimestampType$", "TimestampNTZType$", "TimeType", "DayTimeIntervalType" ->
          Kind.LONG;
      case "FloatType$" -> Kind.FLOAT;
      case "DoubleType$" -> Kind.DOUBLE;
      case "BinaryType$" -> Kind.BYTES;
      default -> null;
    };
  }
}
