package io.busbar.transport.internal.peer;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class CreditBudgetTest {
  @Test
  void allWindowsFitTheBudgetAndAThousandPeersEachGetOne() {
    var budget = new CreditBudget();
    long[] windows = LongStream.range(0, 100_000).map(peer -> budget.grant()).toArray();

    assertThat(windows[0]).isEqualTo(CreditBudget.MAX_WINDOW_BYTES);
    assertThat(windows[1000]).isGreaterThan(2048);
    assertThat(LongStream.of(windows).sum()).isLessThanOrEqualTo(CreditBudget.BYTES);
    LongStream.of(windows).forEach(budget::takeBack);
    assertThat(budget.grant()).isEqualTo(CreditBudget.MAX_WINDOW_BYTES);
  }
}
