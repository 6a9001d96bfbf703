package io.busbar.sql.internal.compare;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayBasedMapData;
import org.apache.spark.sql.catalyst.util.GenericArrayData;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import org.junit.jupiter.api.Test;

class RowHasherTest {
  private static final StructType SCHEMA =
      StructType.fromDDL("a long, b long, s string, x double, l array<int>, m map<int, int>");

  @Test
  void everyValueAndItsPositionChangeTheHash() {
    assertThat(
            Stream.of(
                    row(),
                    row(1L),
                    row(null, 1L),
                    row(1L, 2L),
                    row(2L, 1L),
                    row(null, null, UTF8String.EMPTY_UTF8),
                    row(null, null, null, 0.0),
                    row(null, null, null, Double.NaN),
                    row(null, null, null, null, array()),
                    row(null, null, null, null, array((Object) null)),
                    row(null, null, null, null, array(1, 2)),
                    row(null, null, null, null, array(2, 1)),
                    map(array(1, 2), array(3, 4)),
                    map(array(1, 2), array(4, 3)))
                .map(row -> hash(row).rough()))
        .doesNotHaveDuplicates();
    assertThat(hash(row(1L, 2L), row(3L, 4L))).isNotEqualTo(hash(row(1L, 4L), row(3L, 2L)));
  }

  @Test
  void theOrderOfRowsAndOfMapEntriesDoesNotChangeTheHash() {
    assertThat(hash(row(1L), row(2L))).isEqualTo(hash(row(2L)).plus(hash(row(1L))));
    assertThat(hash(map(array(1, 2), array(3, 4)))).isEqualTo(hash(map(array(2, 1), array(4, 3))));
  }

  @Test
  void roundingMovesTheSumALittleAndAnotherRowsValueALot() {
    RowsHash plain = hash(row(1L, null, null, 0.3), row(2L, null, null, 5.0));
    RowsHash rounded = hash(row(1L, null, null, 0.1 + 0.2), row(2L, null, null, 5.0));
    RowsHash swapped = hash(row(2L, null, null, 0.3), row(1L, null, null, 5.0));

    assertThat(rounded.exact()).isNotEqualTo(plain.exact());
    assertThat(rounded.rough()).isEqualTo(plain.rough());
    assertThat(rounded.sum()).isCloseTo(plain.sum(), within(1e-14));
    assertThat(swapped.sum()).isNotCloseTo(plain.sum(), within(1e-6));
  }

  private static RowsHash hash(InternalRow... rows) {
    var hasher = new RowHasher(SCHEMA);
    Stream.of(rows).forEach(hasher::add);
    return hasher.result();
  }

  private static InternalRow row(Object... values) {
    return new GenericInternalRow(Arrays.copyOf(values, SCHEMA.size()));
  }

  private static InternalRow map(GenericArrayData keys, GenericArrayData values) {
    return row(null, null, null, null, null, new ArrayBasedMapData(keys, values));
  }

  private static GenericArrayData array(Object... items) {
    return new GenericArrayData(items);
  }
}
