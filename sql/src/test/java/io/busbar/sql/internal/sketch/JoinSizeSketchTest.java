package io.busbar.sql.internal.sketch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import java.util.function.LongUnaryOperator;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class JoinSizeSketchTest {
  private static JoinSizeSketch sketchOf(long rows, LongUnaryOperator key) {
    var sketch = new JoinSizeSketch();
    LongStream.range(0, rows).map(key).forEach(sketch::addKey);
    return sketch;
  }

  @Test
  void manyRowsToAKeyOnBothSidesGiveManyPairs() {
    JoinSizeSketch side = sketchOf(300_000, row -> row % 1000);
    assertThat(side.pairsPerRow(side)).isCloseTo(150, withinPercentage(20));
  }

  @Test
  void aForeignKeyGivesOnePairForEachRow() {
    assertThat(sketchOf(300_000, row -> row % 1000).pairsPerRow(sketchOf(1000, row -> row)))
        .isCloseTo(1, withinPercentage(20));
  }

  @Test
  void oneKeyThatIsFrequentOnBothSidesIsDetected() {
    JoinSizeSketch left = sketchOf(100_000, row -> row < 5000 ? -7 : row);
    JoinSizeSketch right = sketchOf(100_000, row -> row < 1000 ? -7 : row);
    assertThat(left.pairsPerRow(right)).isCloseTo(25.5, withinPercentage(20));
  }

  @Test
  void theSketchesOfTasksMergeIntoTheSketchOfTheWhole() {
    JoinSizeSketch whole = sketchOf(2000, row -> row % 7);
    JoinSizeSketch merged = sketchOf(700, row -> row % 7);
    merged.merge(sketchOf(1300, row -> row % 7));
    assertThat(merged.pairsPerRow(whole)).isEqualTo(whole.pairsPerRow(whole));
  }
}
