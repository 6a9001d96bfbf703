package io.busbar.ml.internal.tree;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PackedHistogramTest {
  private static final int ROWS = 1 << 16;
  private static final int[] ARITIES = {3, 5, 2};
  private static final int[] STARTS = {0, 6, 16};

  /** Labels of one sign that all fall in one bin are the quickest to overflow a word. */
  @ParameterizedTest
  @CsvSource({"0, 1, 0", "20, -1, 0", "41, 1, 0", "41, -1, 0", "30, 0, 0", "30, 0, 58"})
  void itsSumsAreThoseOfPlainAddition(int bits, int sign, int outlierBits) {
    var random = new Random(bits);
    byte[] bins = new byte[ROWS * ARITIES.length];
    for (int i = 0; i < bins.length; i++) {
      bins[i] = (byte) (i % 3 == 2 ? 1 : random.nextInt(ARITIES[i % 3]));
    }
    var page = new DensePage(0, new double[ROWS], new double[0], bins, ARITIES.length);
    var packed = new PackedHistogram(new Binner(ARITIES, new double[ARITIES.length][0]));
    var contributions = new RowContributions(new BinStatistics(0, false, 1, 1));
    long[] expected = new long[20];
    long[] actual = new long[20];
    int refused = 0;
    for (int first = 0; first < ROWS; first += RowContributions.ROWS) {
      contributions.count = RowContributions.ROWS;
      for (int i = 0; i < contributions.count; i++) {
        long size = outlierBits > 0 && first + i == 777 ? 1L << outlierBits : (1L << bits) - 1;
        contributions.rows[i] = first + i;
        contributions.first[i] = 1L + random.nextInt(3);
        contributions.second[i] =
            contributions.first[i] * size * (sign != 0 ? sign : random.nextInt(3) - 1 | 1);
      }
      if (!packed.add(page, contributions, STARTS, actual)) {
        refused++;
        continue;
      }
      for (int i = 0; i < contributions.count; i++) {
        for (int feature = 0; feature < ARITIES.length; feature++) {
          contributions.add(i, expected, STARTS[feature] + 2 * page.bin(first + i, feature, 0));
        }
      }
    }
    packed.flushInto(STARTS, actual);
    assertThat(actual).isEqualTo(expected);
    assertThat(refused).isEqualTo(outlierBits > 0 ? 1 : 0);
  }
}
