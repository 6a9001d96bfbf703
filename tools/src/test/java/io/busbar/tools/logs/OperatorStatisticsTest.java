package io.busbar.tools.logs;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.busbar.tools.advise.Ranking;
import io.busbar.tools.cli.Json;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OperatorStatisticsTest {
  private static final String START =
      "{'Event':'SparkListenerApplicationStart','App Name':'a','App ID':'app-1','Timestamp':1000}";
  private static final String SORT = "Sort [id#1 ASC NULLS FIRST], false, 0";

  private final ApplicationProfile profile = new ApplicationProfile(stage -> {});

  @BeforeEach
  void startApplication() throws IOException {
    read(START);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        SORT + " | Sort",
        "SortAggregate(key=[id#1], functions=[partial_first(url#2, false)]) | SortAggregate",
        "ObjectHashAggregate(keys=[id#1], functions=[collect_list(a#2, 0, 0)]) |"
            + " ObjectHashAggregate",
        "WindowGroupLimit [id#1], [t#2 DESC NULLS LAST], row_number(), 1, Final | WindowGroupLimit",
        "Exchange rangepartitioning(id#1 ASC NULLS FIRST, 200), ENSURE_REQUIREMENTS | range"
            + " partitioning"
      })
  void onlyTheStagesThatRanAnOperatorCount(String description, String name) throws IOException {
    query(1, node(description, 10, node("FileScan parquet [id#1]", 11, "")));
    stage(1, 3, 10);
    stage(1, 5, 12);

    assertThat(advice().queries())
        .containsExactly(new OperatorUse("query 1: load", List.of(name), 3));
    assertThat(List.of(advice().operatorSeconds(), advice().taskSeconds()))
        .containsExactly(3.0, 8.0);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SortMergeJoin [id#1], [id#2], Inner",
        "HashAggregate(keys=[id#1], functions=[sum(a#2)])",
        "Expand [[a#1, 0], [null, 1]], [a#3, spark_grouping_id#2L]",
        "Exchange hashpartitioning(id#1, 200), ENSURE_REQUIREMENTS"
      })
  void otherOperatorsAreNotNamed(String description) throws IOException {
    query(1, node(description, 10, ""));
    stage(1, 3, 10);

    assertThat(advice().queries()).isEmpty();
    assertThat(ranking().toString()).doesNotContain("also replaces");
  }

  @Test
  void theSampleOfARangePartitioningCounts() throws IOException {
    query(1, node("Exchange rangepartitioning(id#1, 200)", 10, node("WholeStageCodegen", 11, "")));
    stage(1, 2, 11);
    stage(1, 3, 10, 11);

    assertThat(advice().operatorSeconds()).isEqualTo(5);
  }

  @Test
  void aStageWithTwoOperatorsOfAnAdaptivePlanCountsOnce() throws IOException {
    query(1, node("AdaptiveSparkPlan", 9, ""));
    read(
        "{'Event':'x.SparkListenerSQLAdaptiveExecutionUpdate','executionId':1,'sparkPlanInfo':"
            + node("SortAggregate(key=[id#1])", 10, node(SORT, 11, ""))
            + "}");
    stage(1, 4, 10, 11);

    assertThat(advice().queries())
        .containsExactly(new OperatorUse("query 1: load", List.of("Sort", "SortAggregate"), 4));
  }

  @Test
  void theThreeLongestQueriesAreNamedAndAllAreCounted() throws IOException {
    for (int id = 1; id <= 5; id++) {
      query(id, node(SORT, 10 + id, ""));
      stage(id, id, 10 + id);
    }
    stage(1, 9, 11);

    assertThat(advice().queries())
        .extracting(OperatorUse::query)
        .containsExactly("query 1: load", "query 5: load", "query 4: load");
    assertThat(advice().operatorSeconds()).isEqualTo(24);
  }

  @Test
  void theOperatorsRaiseTheCeilingButNotTheEstimate() throws IOException {
    query(1, node(SORT, 10, ""));
    stage(1, 3, 10);

    assertThat(List.of(advice().touchableSeconds(), advice().savedTaskSeconds()))
        .containsExactly(3.0, 0.0);
    assertThat(Json.read(Json.line(ranking()), Ranking.class).toString())
        .containsPattern("\\| app-1 +\\| query 1: load \\| Sort +\\| 3.0 s")
        .contains("The estimates leave that out.");
  }

  @Test
  void nothingIsNamedWhereBusbarRanAlready() throws IOException {
    read("{'Event':'x.Report','source':'0','figures':{'bytes.shuffle.netty':5}}");
    query(1, node(SORT, 10, ""));
    stage(1, 3, 10);

    assertThat(advice().queries()).isEmpty();
    assertThat(advice().operatorSeconds()).isZero();
  }

  @Test
  void aLaterApplicationMayUseTheSameAccumulatorIds() throws IOException {
    query(1, node(SORT, 10, ""));
    read(START);
    stage(1, 3, 10);

    assertThat(advice().queries()).isEmpty();
  }

  private Advice advice() {
    return profile.advice("", "");
  }

  private Ranking ranking() {
    return new Ranking(List.of(advice()), 1, 0, List.of());
  }

  private static String node(String description, int accumulator, String child) {
    return "{'simpleString':'%s','metrics':[{'name':'m','accumulatorId':%s}],'children':[%s]}"
        .formatted(description, accumulator, child);
  }

  private void query(int id, String plan) throws IOException {
    read(
        "{'Event':'x.SparkListenerSQLExecutionStart','description':'load','executionId':"
            + id
            + ",'sparkPlanInfo':"
            + plan
            + "}");
  }

  private void stage(int query, int taskSeconds, int... accumulators) throws IOException {
    var metrics = new StringBuilder("{'ID':0,'Name':'internal.metrics.executorRunTime','Value':");
    metrics.append(1000 * taskSeconds).append('}');
    for (int id : accumulators) {
      metrics.append(",{'ID':").append(id).append(",'Name':'m','Value':'1'}");
    }
    read(
        "{'Event':'SparkListenerStageSubmitted','Stage Info':{'Stage ID':0},"
            + "'Properties':{'spark.sql.execution.id':'"
            + query
            + "'}}");
    read(
        "{'Event':'SparkListenerStageCompleted','Stage Info':{'Stage ID':0,"
            + "'Submission Time':1000,'Completion Time':2000,'Accumulables':["
            + metrics
            + "]}}");
  }

  private void read(String event) throws IOException {
    profile.read(new ByteArrayInputStream(event.replace('\'', '"').getBytes(UTF_8)));
  }
}
