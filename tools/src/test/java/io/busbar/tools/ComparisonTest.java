package io.busbar.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.busbar.tools.EventLog.Stage;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ComparisonTest {
  @Test
  void stagesArePairedByNameAndOrderAndTheirNamesStayText() {
    var stock =
        new EventLog(
            9,
            0,
            List.of(
                new Stage(0, "a|\033[2J", 4, 1, 2048, 0),
                new Stage(1, "b", 2, 0, 0, 0),
                new Stage(2, "b", 3, 0, 0, 0)));
    var busbar =
        new EventLog(
            6,
            1024,
            List.of(
                new Stage(0, "c", 1, 0, 0, 0),
                new Stage(1, "a|\033[2J", 1, 0.5, 1024, 0),
                new Stage(2, "b", 4, 0, 0, 0)));

    assertThat(new Comparison(stock, busbar, 1.5, "logs").toString().replaceAll(" +", " "))
        .contains(
            "| 0 a/ [2J | 4.00 | 1.00 | 4.00x | 1.00 | 0.50 | 2.0 KiB | 1.0 KiB |",
            "| 1 b | 2.00 | 4.00 | 0.50x |",
            "| 2 b | 3.00 | | |",
            "| 0 c | | 1.00 | |",
            "| all stages | 9.00 | 6.00 | 1.50x |",
            "carried 1.0 KiB");
  }

  @Test
  void aJobThatLeavesNoEventLogIsAnError(@TempDir Path empty) {
    assertThatThrownBy(() -> EventLog.read(empty)).hasMessageContaining("must start Spark");
  }
}
