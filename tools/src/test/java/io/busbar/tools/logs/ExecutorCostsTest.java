package io.busbar.tools.logs;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExecutorCostsTest {
  private final List<String> events =
      new ArrayList<>(List.of("{'Event':'SparkListenerApplicationStart','Timestamp':1}"));

  @Test
  void rerunsAreTheFailedFetchesAndTheMapTasksThatHadFinishedBefore() throws IOException {
    submit(0, 0, 2, 2);
    task(0, 0, "a", 0, 10, "Success");
    task(0, 1, "b", 0, 10, "Success");
    task(1, 0, "b", 10, 13, "FetchFailed");
    submit(0, 1, 1, 2);
    task(0, 0, "b", 13, 20, "Success");
    submit(5, 0, 1, 2); // A later job finds one output missing.
    task(5, 1, "b", 20, 120, "Success");

    assertThat(advice(120).rerunSeconds()).isEqualTo(3 + 7 + 100);
  }

  @ParameterizedTest
  @CsvSource({"true, false, 1310", "true, true, 0", "false, false, 0"})
  void idleTimeCountsBeyondTheTimeoutOfExecutorsThatHaveWritten(
      boolean isDynamic, boolean hasService, double seconds) throws IOException {
    events.add(
        ("{'Event':'SparkListenerEnvironmentUpdate','Spark Properties':{"
                + "'spark.dynamicAllocation.enabled':'%s','spark.shuffle.service.enabled':'%s',"
                + "'spark.dynamicAllocation.executorIdleTimeout':'2min'}}")
            .formatted(isDynamic, hasService));
    task(0, 0, "stays", 0, 10, "Success");
    task(0, 1, "removed", 0, 10, "Success");
    task(0, 2, "wrote nothing", 0, 10, "ExceptionFailure");
    events.add(
        "{'Event':'SparkListenerExecutorRemoved','Executor ID':'removed','Timestamp':700000}");
    task(1, 0, "stays", 500, 510, "Success");

    // 370 before its second task and 370 after it, and 570 for the one that was removed.
    assertThat(advice(1000).idleExecutorSeconds()).isEqualTo(seconds);
  }

  private void submit(int stage, int attempt, int tasks, int partitions) {
    events.add(
        ("{'Event':'SparkListenerStageSubmitted','Stage Info':{'Stage ID':%d,'Stage Attempt ID':%d,"
                + "'Number of Tasks':%d,'RDD Info':[{'Number of Partitions':%d}]}}")
            .formatted(stage, attempt, tasks, partitions));
  }

  private void task(int stage, int partition, String executor, int from, int to, String reason) {
    String info =
        ("'Stage ID':%d,'Stage Attempt ID':0,'Task Info':{'Partition ID':%d,'Executor ID':'%s',"
                + "'Launch Time':%d,'Finish Time':%d}")
            .formatted(stage, partition, executor, 1000 * from, 1000 * to);
    events.add("{'Event':'SparkListenerTaskStart',%s}".formatted(info));
    events.add(
        "{'Event':'SparkListenerTaskEnd','Task Type':'ShuffleMapTask','Task End Reason':{'Reason':'%s'},%s}"
            .formatted(reason, info));
  }

  private Advice advice(int endSeconds) throws IOException {
    events.add("{'Event':'SparkListenerApplicationEnd','Timestamp':" + 1000 * endSeconds + "}");
    var profile = new ApplicationProfile(stage -> {});
    String log = String.join("\n", events).replace('\'', '"');
    profile.read(new ByteArrayInputStream(log.getBytes(StandardCharsets.UTF_8)));
    return profile.advice("", "");
  }
}
