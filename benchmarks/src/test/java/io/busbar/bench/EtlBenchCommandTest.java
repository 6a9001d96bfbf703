package io.busbar.bench;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.busbar.tools.cli.Commands;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EtlBenchCommandTest {
  @ParameterizedTest
  @CsvSource({
    "--steps=sort, 'Choose from nine, repartition'",
    "--warm-ups=-1, --warm-ups at least 0",
    "--variants=comet, must name busbar",
    "--rows=5, '--rows must be from 10,000'",
    "--delay=1, needs --separate-hosts"
  })
  void aWrongOptionIsRefusedBeforeAnythingStarts(String option, String message) {
    var command = new EtlBenchCommand();
    Commands.of(command).parseArgs(option);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> command.run(new ResultCollector(System.out)))
        .withMessageContaining(message);
  }
}
