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
 * The 64-bit encoding of join and grouping keys, which the hash table, the runtime filters and the
 * sketches share.
 *
 * <p>Equal keys have equal hashes. A key that is a single integer or date is its own hash, so that
 * dense keys stay dense and equal hashes mean equal keys. Any other key is hashed with xxHash64.
 * The planner builds the expression that computes the hash ({@code KeyHashExpressions}), and a task
 * evaluates it with a {@link KeyHashReader}.
 */
public final class KeyHash {

  private KeyHash() {}

  /**
   * Returns whether equal values of the key always hash alike. That excludes, for example, collated
   * strings and maps.
   */
  public static boolean supports(List<? extends Expression> key) {
    return key.stream().allMatch(part -> supports(part.dataType()));
  }

  /** Returns whether the key is its own hash, so that equal hashes mean equal keys. */
  public static boolean isExact(List<Expression> key) {
    return key.size() == 1 && (isIntegral(key.get(0)) || key.get(0).dataType() instanceof DateType);
  }

  /**
   * Strips the widening casts between integer types, which can neither fail nor change the hash.
   */
  public static Expression withoutWidening(Expression part) {
    return part instanceof Cast cast
            && isIntegral(cast)
            && isIntegral(cast.child())
            && cast.child().dataType().defaultSize() <= cast.dataType().defaultSize()
        ? withoutWidening(cast.child())
        : part;
  }

  /** Scrambles a hash so that its high bits are uniform, even for consecutive integer keys. */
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
