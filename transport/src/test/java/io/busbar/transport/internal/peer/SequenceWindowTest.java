package io.busbar.transport.internal.peer;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SequenceWindowTest {
  @ParameterizedTest
  @ValueSource(ints = {0, -3, Integer.MAX_VALUE - 3})
  void sequenceNumbersAreTakenOnceInAnyOrderAcrossTheWrap(int first) throws IOException {
    SequenceWindow window = new SequenceWindow(first);
    for (int step : new int[] {2, 0, 5, 1, 4, 3, 7}) {
      window.accept(first + step);
      assertThatThrownBy(() -> window.accept(first + step)).hasMessageContaining("duplicate");
    }
    assertThatThrownBy(() -> window.accept(first + 6 + SequenceWindow.SIZE))
        .hasMessageContaining("outside");
    window.accept(first + 5 + SequenceWindow.SIZE);
  }
}
