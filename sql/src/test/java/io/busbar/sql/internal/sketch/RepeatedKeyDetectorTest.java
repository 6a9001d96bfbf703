package io.busbar.sql.internal.sketch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SplittableRandom;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RepeatedKeyDetectorTest {
  private static final long ROWS = 1_000_000;

  private static long rowsSkipped(int reducers, LongUnaryOperator key) {
    var keys = new RepeatedKeyDetector(reducers);
    long row = 0;
    for (; row < ROWS && !keys.isWorthAggregating(); row++) {
      keys.add(new SplittableRandom(key.applyAsLong(row)).nextLong());
    }
    return row;
  }

  @Test
  void uniqueKeysAreNeverAggregated() {
    assertThat(rowsSkipped(200, row -> row)).isEqualTo(ROWS);
  }

  @Test
  void aKeyWithATenthOfAReducersRowsIsNotHot() {
    assertThat(rowsSkipped(200, row -> row % 2000 == 0 ? -1 : row)).isEqualTo(ROWS);
  }

  @Test
  void keysThatComeAtRandomAddLittleToTheShuffle() {
    var random = new SplittableRandom(1);
    assertThat(rowsSkipped(200, row -> random.nextLong(400_000))).isBetween(30_000L, 70_000L);
  }

  @ParameterizedTest
  @CsvSource({"200, 7", "200, 400", "5000, 5000"})
  void aHotKeyIsFoundWithinAHundredOfItsRows(int reducers, long every) {
    assertThat(rowsSkipped(reducers, row -> row % every == 0 ? -1 : row)).isLessThan(100 * every);
  }

  @Test
  void aKeyThatTurnsHotLateAddsLittleToItsReducer() {
    long from = 800_000;
    assertThat(rowsSkipped(200, row -> Math.min(row, from)) - from).isBetween(1L, from / 200 / 3);
  }
}
