package io.busbar.sql.internal.planner.tree;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.key.KeyHashReader;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.From;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Checks the key hash as tasks compute it: the planner's expression, read by a {@link
 * KeyHashReader}.
 */
class KeyHashExpressionsTest {
  /** Two representations of one value: equal in SQL, though perhaps not in their bits. */
  record EqualValues(String type, Object one, Object other) {
    static EqualValues same(String type, Object value) {
      return new EqualValues(type, value, value);
    }
  }

  @Provide
  Arbitrary<EqualValues> values() {
    Arbitrary<EqualValues> doubles =
        Arbitraries.oneOf(
            Arbitraries.doubles().map(value -> EqualValues.same("double", value)),
            Arbitraries.just(new EqualValues("double", 0.0, -0.0)),
            Arbitraries.longs()
                .between(1, 1L << 50)
                .map(
                    bits ->
                        new EqualValues(
                            "double", Double.NaN, Double.longBitsToDouble(0xFFF8L << 48 | bits))));
    Arbitrary<EqualValues> floats =
        Arbitraries.oneOf(
            Arbitraries.floats().map(value -> EqualValues.same("float", value)),
            Arbitraries.just(new EqualValues("float", 0f, -0f)),
            Arbitraries.integers()
                .between(1, 1 << 21)
                .map(
                    bits ->
                        new EqualValues(
                            "float", Float.NaN, Float.intBitsToFloat(0xFFC0 << 16 | bits))));
    return Arbitraries.oneOf(
        List.of(
            doubles,
            floats,
            same(Arbitraries.of(true, false), "boolean"),
            same(Arbitraries.bytes(), "byte"),
            same(Arbitraries.shorts(), "short"),
            same(Arbitraries.integers(), "int", "date", "interval year"),
            same(Arbitraries.longs(), "long", "timestamp", "timestamp_ntz", "interval day"),
            Arbitraries.integers()
                .flatMap(
                    unscaled ->
                        Arbitraries.of(12, 38)
                            .map(
                                precision ->
                                    new EqualValues(
                                        "decimal(" + precision + ", 2)",
                                        Decimal.apply(unscaled.longValue(), precision, 2),
                                        Decimal.apply(
                                            BigDecimal.valueOf(unscaled, 2), precision, 2)))),
            Arbitraries.strings()
                .map(
                    text ->
                        new EqualValues(
                            "string", UTF8String.fromString(text), insideALargerArray(text))),
            Arbitraries.bytes()
                .array(byte[].class)
                .ofMaxSize(40)
                .map(bytes -> new EqualValues("binary", bytes, bytes.clone())),
            doubles.map(
                item ->
                    new EqualValues(
                        "array<double>",
                        new GenericArrayData(new Object[] {item.one, null}),
                        new GenericArrayData(new Object[] {item.other, null}))),
            floats.map(
                field ->
                    new EqualValues(
                        "struct<a: float, b: int>",
                        rowOf(field.one, null),
                        rowOf(field.other, null)))));
  }

  @Property(tries = 300)
  void equalKeysHaveEqualHashesUnlessAPartIsNull(
      @ForAll @Size(min = 1, max = 2) List<@From("values") EqualValues> parts,
      @ForAll @IntRange(max = 5) int nullPart) {
    List<Expression> key = keyOf(parts.stream().map(EqualValues::type).toArray(String[]::new));
    InternalRow one = rowOf(parts.stream().map(EqualValues::one).toArray());
    InternalRow other = rowOf(parts.stream().map(EqualValues::other).toArray());
    assertThat(KeyHash.supports(key)).isTrue();
    if (nullPart < parts.size()) {
      one.setNullAt(nullPart);
      other.setNullAt(nullPart);
      assertThat(hash(KeyHashExpressions.forJoin(key), one)).isNull();
    } else {
      assertThat(hash(KeyHashExpressions.forJoin(key), one))
          .isNotNull()
          .isEqualTo(hash(KeyHashExpressions.forJoin(key), other));
    }
    assertThat(hash(KeyHashExpressions.forGrouping(key), one))
        .isNotNull()
        .isEqualTo(hash(KeyHashExpressions.forGrouping(key), other));
  }

  @Property(tries = 20)
  void aSingleIntegerOrDateIsItsOwnHash(
      @ForAll byte tiny, @ForAll short small, @ForAll int medium, @ForAll long large) {
    Map.<String, Number>of(
            "byte", tiny, "short", small, "int", medium, "date", medium, "long", large)
        .forEach(
            (type, value) -> {
              assertThat(KeyHash.isExact(keyOf(type))).isTrue();
              assertThat(hash(KeyHashExpressions.forJoin(keyOf(type)), rowOf(value)))
                  .isEqualTo(value.longValue());
            });
  }

  /** A filter relies on this when it follows a key through a widening cast. */
  @Property(tries = 20)
  void theWidthOfAnIntegerDoesNotChangeTheHashOfACompositeKey(@ForAll short value) {
    assertThat(hash(KeyHashExpressions.forJoin(keyOf("short", "int")), rowOf(value, 7)))
        .isNotNull()
        .isEqualTo(
            hash(KeyHashExpressions.forJoin(keyOf("long", "byte")), rowOf((long) value, (byte) 7)));
  }

  @Test
  void everyPartOfAKeyAndItsPositionCount() {
    Expression hash = KeyHashExpressions.forJoin(keyOf("int", "int"));
    assertThat(
            Stream.of(rowOf(1, 2), rowOf(2, 1), rowOf(1, 3), rowOf(3, 2))
                .map(row -> hash(hash, row)))
        .doesNotHaveDuplicates();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "string collate UTF8_LCASE",
        "array<string collate UNICODE>",
        "struct<a: int, b: string collate UTF8_LCASE>",
        "map<int, int>"
      })
  void typesWhoseEqualValuesMayHashDifferentlyAreNotSupported(String type) {
    assertThat(KeyHash.supports(keyOf("int", type))).isFalse();
  }

  private static Arbitrary<EqualValues> same(Arbitrary<?> values, String... types) {
    return Combinators.combine(Arbitraries.of(types), values).as(EqualValues::same);
  }

  private static UTF8String insideALargerArray(String text) {
    byte[] bytes = ("[" + text + "]").getBytes(UTF_8);
    return UTF8String.fromBytes(bytes, 1, bytes.length - 2);
  }

  private static List<Expression> keyOf(String... types) {
    return IntStream.range(0, types.length)
        .<Expression>mapToObj(i -> new BoundReference(i, DataType.fromDDL(types[i]), true))
        .toList();
  }

  private static InternalRow rowOf(Object... values) {
    return new GenericInternalRow(values);
  }

  private static Long hash(Expression expression, InternalRow row) {
    var reader = new KeyHashReader(expression);
    return reader.read(row) ? reader.hash() : null;
  }
}
