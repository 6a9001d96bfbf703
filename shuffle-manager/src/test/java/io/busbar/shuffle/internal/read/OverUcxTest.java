package io.busbar.shuffle.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.plugin.internal.Settings;
import io.busbar.transport.internal.TestLinks;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** A fetch over real UCX: shared memory, or verbs under {@code bin/busbar test --rdma}. */
class OverUcxTest {
  @Test
  void smallAndLargeRepliesGiveTheRowsThatWereWritten() throws Exception {
    try (var executors = new TestExecutors(8 << 20, Settings.Compression.NEVER, TestLinks::ucx)) {
      List<TestExecutors.Output> outputs = new ArrayList<>();
      for (int map = 0; map < 3; map++) {
        outputs.add(
            executors.write(
                1, 0, map, 50, TestExecutors.randomRows(new Random(map), 2000, 50, 500)));
      }
      executors.assertReads(outputs, 7, 8);
      executors.assertReads(outputs, 0, 50);

      var paths = executors.nodes.get(1).transport().traffic().byPath("shuffle");
      assertThat(String.join(" ", paths.keySet())).matches(TestLinks.UCX_PATH);
      assertThat(paths.get(paths.firstKey())).isGreaterThan(1_000_000);
    }
  }
}
