package io.busbar.tools.jobs;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class EtlDataTest {
  private static final int EVENTS = 20_000;
  private static final int ID = 0;
  private static final int USER = 1;
  private static final int TIME = 5;

  private final Set<List<?>> distinctRows =
      LongStream.range(0, EVENTS)
          .mapToObj(row -> Arrays.asList(EtlData.event(EtlData.original(row, EVENTS), EVENTS)))
          .collect(Collectors.toSet());

  @Test
  void aTenthOfTheRowsAreCopies() {
    assertThat(distinctRows).hasSizeBetween(EVENTS * 89 / 100, EVENTS * 91 / 100);
  }

  @Test
  void onlyCopiesShareAnIdOrATime() {
    assertThat(distinctValues(ID)).isEqualTo(distinctRows.size());
    assertThat(distinctValues(TIME)).isEqualTo(distinctRows.size());
  }

  @Test
  void aUserHasAboutTenEvents() {
    assertThat(distinctValues(USER)).isBetween(EVENTS / 11L, EVENTS / 10L);
  }

  private long distinctValues(int column) {
    return distinctRows.stream().map(row -> row.get(column)).distinct().count();
  }
}
