package io.busbar.tools.logs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ApplicationProfileTest {
  private final List<StageSummary> stages = new ArrayList<>();
  private final ApplicationProfile profile = new ApplicationProfile(stages::add);

  @ParameterizedTest
  @CsvSource({
    "count at Job.java:7, Job.main(Job.java:7), query 3: count at Job.java:7",
    "nightly load, Job.main(Job.java:7), query 3: nightly load at Job.java:7",
    "collect at /jobs/etl.py:9, Py.call(Py.java:1), query 3: collect at etl.py:9",
    "save at NativeMethodAccessorImpl.java:0, X.invoke0(Native Method), query 3: save"
  })
  void aQuerysStageIsNamedByItsDescriptionAndItsCaller(
      String description, String frame, String label) throws IOException {
    read(
        "{'Event':'x.SparkListenerSQLExecutionStart','executionId':3,'description':'"
            + description
            + "','details':'org.apache.spark.sql.Dataset.count(Dataset.scala:1)\\n"
            + frame
            + "'}",
        "{'Event':'SparkListenerStageSubmitted','Stage Info':{'Stage"
            + " ID':0},'Properties':{'spark.sql.execution.id':'3'}}",
        stage(1000, 2000, "", ""));

    assertThat(stages).extracting(StageSummary::label).containsExactly(label);
  }

  @ParameterizedTest
  @CsvSource({"Project, Inner, 900", "Project, LeftAnti, 0", "CollectLimit, Inner, 0"})
  void rowsThatAJoinDropsAreCountedOnce(String above, String kind, long dropped)
      throws IOException {
    String side =
        "{'nodeName':'Sort','metrics':[],'children':[{'nodeName':'Exchange','children':[],"
            + "'metrics':[{'name':'shuffle records written','accumulatorId':ID}]}]}";
    String plan =
        "{'Event':'x.SparkListenerSQLAdaptiveExecutionUpdate','executionId':1,'sparkPlanInfo':"
            + "{'nodeName':'"
            + above
            + "','children':[{'nodeName':'SortMergeJoin','simpleString':'SortMergeJoin [k], [k], "
            + kind
            + "','metrics':[{'name':'number of output rows','accumulatorId':1}],'children':["
            + side.replace("ID", "2")
            + ","
            + side.replace("ID", "3")
            + "]}]}}";
    String end = "{'Event':'x.SparkListenerSQLExecutionEnd','executionId':1}";
    read(
        plan,
        stage(
            1000,
            2000,
            "",
            ",{'ID':1,'Name':'number of output rows','Value':'100'},{'ID':2,'Name':'shuffle records"
                + " written','Value':'1000'},{'ID':3,'Name':'shuffle records"
                + " written','Value':'10'},{'ID':4,'Name':'own','Value':['a']}"),
        end,
        plan,
        end);

    assertThat(profile.advice("", ""))
        .extracting(Advice::joinRows, Advice::droppedRows)
        .containsExactly(1010L, dropped);
  }

  @Test
  void aFitIncludesTheDriversWorkBetweenItsStagesAndOtherWorkGainsNothing() throws IOException {
    String trees =
        "org.apache.spark.ml.tree.impl.RandomForest$.findBestSplits(RandomForest.scala:1)";
    read(
        "{'Event':'SparkListenerApplicationStart','App Name':'a','Timestamp':1000}",
        stage(1000, 3000, trees, ""),
        stage(3500, 6000, trees, ""),
        stage(
            6000,
            11_000,
            "org.apache.spark.ml.recommendation.ALSModel.transform(ALS.scala:1)",
            ""));

    Advice advice = profile.advice("", "");
    assertThat(List.of(advice.seconds(), advice.fitSeconds(), advice.ceiling()))
        .containsExactly(10.0, 5.0, 1.0);
    assertThat(advice.speedUp()).isBetween(1.5, 2.0);
  }

  @Test
  void mllibsFitsCanStillGainWhereThePluginWasOn() throws IOException {
    read(
        "{'Event':'SparkListenerApplicationStart','App Name':'a','Timestamp':1000}",
        "{'Event':'x.Report','source':'0','figures':{'bytes.shuffle.netty':5}}",
        stage(1000, 3000, "org.apache.spark.ml.tree.impl.RandomForest$.run(X.scala:1)", ""));

    Advice advice = profile.advice("", "");
    assertThat(advice.savedTaskSeconds()).isEqualTo(0.8);
    assertThat(advice.note()).isEqualTo("It ran with Busbar, but with MLlib's fits.");
  }

  @Test
  void tasksGiveTheSumsThatAStagesEventLacks() throws IOException {
    String task =
        "{'Event':'SparkListenerTaskEnd','Stage ID':0,'Task Metrics':{'Executor Run Time':700,"
            + "'Shuffle Read Metrics':{'Remote Blocks Fetched':3,'Local Blocks Fetched':1}}}";
    String withSums = stage(1000, 2000, "", "");
    read(task, task, withSums.replace("executorRunTime", "other"), task, withSums);

    assertThat(stages).extracting(StageSummary::taskSeconds).containsExactly(1.4, 1.0);
    assertThat(stages).extracting(StageSummary::readBlocks).containsExactly(8L, 4L);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"some text", "[1]", "{'name':1}", "{'Event':'SparkListenerTaskEnd','Task"})
  void aLineThatIsNotAnEventIsAnError(String line) {
    assertThatThrownBy(() -> read(line)).isInstanceOf(IOException.class);
  }

  private static String stage(long start, long end, String callSite, String metrics) {
    return "{'Event':'SparkListenerStageCompleted','Stage Info':{'Stage ID':0,'Stage"
        + " Name':'n','Details':'"
        + callSite
        + "','Submission Time':"
        + start
        + ",'Completion Time':"
        + end
        + ",'Accumulables':[{'ID':0,'Name':'internal.metrics.executorRunTime','Value':1000}"
        + metrics
        + "]}}";
  }

  private void read(String... lines) throws IOException {
    profile.read(
        new ByteArrayInputStream(
            String.join("\n", lines).replace('\'', '"').getBytes(StandardCharsets.UTF_8)));
  }
}
