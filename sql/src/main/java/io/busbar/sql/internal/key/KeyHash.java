package io.busbar.sql.internal.key;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.types.AnsiIntervalType;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;

/**
 * Turns keys into 64-bit codes. Equal keys have equal codes, and a key that cannot match, since a
 * part of it is null, has the code null. A single whole number or date is its own code.
 */
public final class KeyHash {

  private KeyHash() {}

  /** Leaves out the types, such as collated strings, whose equal values may hash differently. */
  public static boolean supports(List<? extends Expression> key) {
    return key.stream().allMatch(part -> supports(part.dataType()));
  }

  /** Returns whether equal codes mean equal keys. */
  public static boolean isExact(List<Expression> key) {
    return key.size() == 1 && (isIntegral(key.get(0)) || key.get(0).dataType() instanceof DateType);
  }

  /** Takes off the casts between whole numbers that can neither fail nor change the code. */
  public static Expression withoutWidening(Expression part) {
    return part instanceof Cast cast
            && isIntegral(cast)
            && isIntegral(cast.child())
            && cast.child().dataType().defaultSize() <= cast.dataType().defaultSize()
        ? withoutWidening(cast.child())
        : part;
  }

  /** Spreads codes that lie close together over the high bits. */
  public static long mix(long keyHash) {
    long mixed = keyHash * 0x9E37_79B9_7F4A_7C15L;
    return (mixed ^ (mixed >>> 32)) * 0xD6E8_FEB8_6659_FD93L;
  }

  public static boolean isIntegral(Expression part) {
    return part.dataType() instanceof IntegralType;
  }

  private static boolean supports(DataType type) {
    if (type instanceof StructType struct) {
      return Arrays.stream(struct.fields()).allMatch(field -> supports(field.dataType()));
    }
    if (type instanceof ArrayType array) {
      return supports(array.elementType());
    }
    return type instanceof NumericType
        || type instanceof BooleanType
        || type instanceof DateType
        || type instanceof TimestampType
        || type instanceof TimestampNTZType
        || type instanceof AnsiIntervalType
        || type instanceof BinaryType
        || DataTypes.StringType.equals(type);
  }
}
