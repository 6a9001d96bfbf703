package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.Scala.seq;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.UnixDate;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.types.AnsiIntervalType;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.IntegralType;
import org.apache.spark.sql.types.LongType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import scala.Option;

/**
 * Turns keys into 64-bit codes. Equal keys have equal codes, and a key that cannot match, since a
 * part of it is null, has the code null. A single whole number or date is its own code.
 */
public final class KeyCodes {
  private static final long SEED = 0x6275_7362_6172L;

  private KeyCodes() {}

  /** Leaves out the types, such as collated strings, whose equal values may hash differently. */
  public static boolean supports(List<? extends Expression> key) {
    return key.stream().allMatch(part -> supports(part.dataType()));
  }

  /** Returns whether equal codes mean equal keys. */
  public static boolean isExact(List<Expression> key) {
    return key.size() == 1 && (isWhole(key.get(0)) || key.get(0).dataType() instanceof DateType);
  }

  public static Expression of(List<Expression> key) {
    if (isExact(key)) {
      return widened(isWhole(key.get(0)) ? key.get(0) : new UnixDate(key.get(0)));
    }
    Expression hash = hash(key);
    return key.stream()
        .filter(Expression::nullable)
        .<Expression>map(IsNull::new)
        .reduce(Or::new)
        .<Expression>map(anyNull -> new If(anyNull, new Literal(null, DataTypes.LongType), hash))
        .orElse(hash);
  }

  /** Returns a code that is never null, and whose bits are evenly spread. */
  public static Expression hash(List<Expression> key) {
    return new XxHash64(seq(key.stream().map(KeyCodes::widened).toList()), SEED);
  }

  /** Takes off the casts between whole numbers that can neither fail nor change the code. */
  public static Expression withoutWidening(Expression part) {
    return part instanceof Cast cast
            && isWhole(cast)
            && isWhole(cast.child())
            && cast.child().dataType().defaultSize() <= cast.dataType().defaultSize()
        ? withoutWidening(cast.child())
        : part;
  }

  /** Spreads codes that lie close together over the high bits. */
  public static long spread(long code) {
    long mixed = code * 0x9E37_79B9_7F4A_7C15L;
    return (mixed ^ (mixed >>> 32)) * 0xD6E8_FEB8_6659_FD93L;
  }

  private static Expression widened(Expression part) {
    return isWhole(part) && !(part.dataType() instanceof LongType)
        ? new Cast(part, DataTypes.LongType, Option.empty())
        : part;
  }

  private static boolean isWhole(Expression part) {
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
