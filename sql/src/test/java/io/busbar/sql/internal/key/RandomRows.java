package io.busbar.sql.internal.key;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/** Draws types that Spark can order, and rows of them that often tie or nearly tie. */
public final class RandomRows {
  private static final List<String> ATOMS =
      List.of(
          "void",
          "boolean",
          "byte",
          "short",
          "int",
          "long",
          "float",
          "double",
          "date",
          "timestamp",
          "timestamp_ntz",
          "interval year",
          "interval day",
          "decimal(9,2)",
          "decimal(18,0)",
          "decimal(19,4)",
          "decimal(38,10)",
          "string",
          "string",
          "binary");
  private static final double[] DOUBLES = {
    0.0,
    -0.0,
    1,
    -1,
    Double.NaN,
    Double.longBitsToDouble(0xFFF8_0000_0000_0001L),
    Double.MIN_VALUE,
    -Double.MIN_VALUE,
    Double.POSITIVE_INFINITY,
    Double.NEGATIVE_INFINITY
  };
  private static final byte[] BYTES = {0, 1, 2, 'a', 'a', 'a', 127, -128, -2, -1};

  private final Random random;

  public RandomRows(Random random) {
    this.random = random;
  }

  public DataType type(int depth) {
    return switch (depth == 0 ? 2 : random.nextInt(6)) {
      case 0 -> DataTypes.createArrayType(type(depth - 1));
      case 1 ->
          DataTypes.createStructType(
              IntStream.range(0, random.nextInt(4))
                  .mapToObj(i -> DataTypes.createStructField("f" + i, type(depth - 1), true))
                  .toList());
      default -> DataType.fromDDL(ATOMS.get(random.nextInt(ATOMS.size())));
    };
  }

  public Object value(DataType type) {
    if (random.nextInt(8) == 0 || type instanceof NullType) {
      return null;
    } else if (type instanceof ArrayType array) {
      return new GenericArrayData(
          Stream.generate(() -> value(array.elementType())).limit(random.nextInt(4)).toArray());
    } else if (type instanceof StructType struct) {
      return new GenericInternalRow(
          Arrays.stream(struct.fields()).map(field -> value(field.dataType())).toArray());
    } else if (type instanceof DecimalType decimal) {
      BigInteger unscaled = new BigInteger(random.nextInt(decimal.precision() * 33 / 10), random);
      return Decimal.apply(
          new BigDecimal(random.nextBoolean() ? unscaled : unscaled.negate(), decimal.scale()),
          decimal.precision(),
          decimal.scale());
    }
    long number =
        random.nextBoolean()
            ? random.nextInt(5) - 2
            : random.nextLong() >> random.nextInt(Long.SIZE);
    double real =
        random.nextBoolean() ? DOUBLES[random.nextInt(DOUBLES.length)] : random.nextGaussian();
    return switch (CodeGenerator.javaType(type)) {
      case "boolean" -> number > 0;
      case "byte" -> (byte) number;
      case "short" -> (short) number;
      case "int" -> (int) number;
      case "long" -> number;
      case "float" -> (float) real;
      case "double" -> real;
      case "UTF8String" -> UTF8String.fromBytes(bytes());
      default -> bytes();
    };
  }

  /** Has zeros, invalid UTF-8, and common prefixes of up to 1,000 bytes. */
  private byte[] bytes() {
    int common = List.of(0, 0, 0, 7, 8, 17, 1000).get(random.nextInt(7));
    byte[] bytes = new byte[common + random.nextInt(random.nextBoolean() ? 3 : 20)];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = i < common ? (byte) 'a' : BYTES[random.nextInt(BYTES.length)];
    }
    return bytes;
  }
}
