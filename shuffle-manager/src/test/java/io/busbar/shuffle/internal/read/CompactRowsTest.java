package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.shuffle.internal.compat.ExchangeSchema;
import io.busbar.shuffle.internal.format.FrameCodec;
import io.busbar.shuffle.internal.format.RowDecoder;
import io.busbar.shuffle.internal.format.RowEncoder;
import io.busbar.shuffle.internal.format.RowLayout;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.apache.spark.SparkConf;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.codegen.CodeGenerator;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.CalendarIntervalType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.CalendarInterval;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Sends rows that Spark's generated code has made through the encoder, the writer and the reader.
 */
class CompactRowsTest {
  private static final List<DataType> TYPES =
      Stream.of(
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
              "interval",
              "decimal(18,2)",
              "decimal(38,2)",
              "string",
              "binary",
              "array<string>",
              "struct<a: long, b: string>",
              "map<int,string>")
          .map(DataType::fromDDL)
          .toList();

  @Property(tries = 100)
  void everyTypeIsEncodedCompactlyAndComesBackByteForByte(@ForAll Random random) {
    List<DataType> types = types(random);
    RowLayout layout = ExchangeSchema.layoutOf(types);
    for (byte[] row : rows(types, 50, random)) {
      assertThat(roundTrip(layout, row)).as("compact, for %s", types).isTrue();
    }
  }

  @Property(tries = 100)
  void soDoRowsWithAnyBitChangedOrWithAnotherLayout(@ForAll Random random) {
    List<DataType> types = types(random);
    RowLayout layout = ExchangeSchema.layoutOf(types);
    for (byte[] row : rows(types, 50, random)) {
      roundTrip(ExchangeSchema.layoutOf(types(random)), row);
      roundTrip(layout, Arrays.copyOf(row, random.nextInt(row.length + 17)));
      row[random.nextInt(row.length)] ^= (byte) (1 << random.nextInt(Byte.SIZE));
      roundTrip(layout, row);
    }
  }

  @Property(tries = 12, seed = "3")
  void outputIsSmallerThanStocksAndIsReportedAsStocks(@ForAll Random random) throws Exception {
    List<DataType> types = types(random);
    int partitions = 1 << random.nextInt(8);
    List<TestExecutors.Input> rows =
        rows(types, 400_000 / (types.size() + 4), random).stream()
            .map(row -> new TestExecutors.Input(random.nextInt(partitions), row))
            .toList();
    String codec = random.nextInt(3) == 0 ? "zstd" : "lz4";
    try (var cluster = new TestExecutors(1 << 20, FrameCodec.forSparkCodec(codec, 1))) {
      cluster.layout = ExchangeSchema.layoutOf(types);
      cluster.codec =
          org.apache.spark.io.CompressionCodec$.MODULE$.createCodec(new SparkConf(false), codec);
      cluster.maxRunBytes = 1L << (21 + random.nextInt(4));
      TestExecutors.Output output = cluster.write(random.nextInt(2), 0, 0, partitions, rows);
      long stockTotal = 0;
      for (int partition = 0; partition < partitions; partition++) {
        double stock = StockSizeEstimateTest.stockBytes(cluster.codec, rows, partition);
        assertThat((double) output.result().reportedSizes()[partition])
            .isBetween(0.85 * stock, 1.15 * stock);
        stockTotal += (long) stock;
      }
      assertThat(LongStream.of(output.result().lengths()).sum()).isLessThan(stockTotal);
      cluster.assertReads(List.of(output), 0, partitions);
    }
  }

  /** Asserts that a row comes back, and returns whether it was compact. */
  private static boolean roundTrip(RowLayout layout, byte[] row) {
    var encoder = new RowEncoder(layout);
    boolean isCompact = encoder.encode(row, Platform.BYTE_ARRAY_OFFSET, row.length);
    ByteBuffer encoded =
        ByteBuffer.allocate(encoder.length() + row.length + RowDecoder.SLACK_BYTES);
    Arrays.fill(encoded.array(), (byte) -1);
    encoded
        .put(
            encoder.buffer(), (int) encoder.offset() - Platform.BYTE_ARRAY_OFFSET, encoder.length())
        .put(row, 0, isCompact ? 0 : row.length);
    assertThat(RowDecoder.encodedBytes(encoded.array(), 0, encoded.position()))
        .isEqualTo(encoded.position());
    var decoder = new RowDecoder(layout);
    decoder.decode(encoded.array(), 0, encoded.position());
    Arrays.fill(decoder.row(), (byte) -1); // What an earlier row has left must not show.
    decoder.decode(encoded.array(), 0, encoded.position());
    assertThat(Arrays.equals(decoder.row(), 0, decoder.rowBytes(), row, 0, row.length))
        .as("the same bytes")
        .isTrue();
    return isCompact;
  }

  private static List<DataType> types(Random random) {
    int count = List.of(1, 2, 5, 8, 9, 20, 63, 64, 65, 130).get(random.nextInt(10));
    return Stream.generate(() -> TYPES.get(random.nextInt(TYPES.size()))).limit(count).toList();
  }

  private static List<byte[]> rows(List<DataType> types, int count, Random random) {
    UnsafeProjection projection = UnsafeProjection.create(types.toArray(DataType[]::new));
    return Stream.generate(
            () ->
                projection
                    .apply(
                        new GenericInternalRow(
                            types.stream().map(type -> value(type, random)).toArray()))
                    .copy()
                    .getBytes())
        .limit(count)
        .toList();
  }

  private static Object value(DataType type, Random random) {
    long number = random.nextLong() >> random.nextInt(Long.SIZE);
    UTF8String text =
        UTF8String.fromString(
            Long.toString(number, 36).repeat(random.nextInt(30) == 0 ? 20 : random.nextInt(3)));
    // Spark leaves old bytes in the place of a null interval, so such a row is not compact.
    if ((random.nextInt(6) == 0 && !(type instanceof CalendarIntervalType))
        || type instanceof NullType) {
      return null;
    } else if (type instanceof DecimalType decimal) {
      return Decimal.apply(
          BigDecimal.valueOf(number / 10, 2)
              .multiply(BigDecimal.valueOf(decimal.precision() > 18 ? number : 1)),
          decimal.precision(),
          2);
    }
    return switch (CodeGenerator.javaType(type)) {
      case "boolean" -> number > 0;
      case "byte" -> (byte) number;
      case "short" -> (short) number;
      case "int" -> (int) number;
      case "long" -> number;
      case "float" -> (float) number / 3;
      case "double" -> (double) number / 3;
      case "CalendarInterval" -> new CalendarInterval(1, 2, number);
      case "UTF8String" -> text;
      case "byte[]" -> text.getBytes();
      case "ArrayData" -> new GenericArrayData(new Object[] {text, null});
      case "InternalRow" -> new GenericInternalRow(new Object[] {number, text});
      default ->
          new org.apache.spark.sql.catalyst.util.ArrayBasedMapData(
              new GenericArrayData(new Object[] {1}), new GenericArrayData(new Object[] {text}));
    };
  }
}
