package io.busbar.it

import org.apache.spark.sql.{DataFrameAggregateSuite, JoinSuite, SubquerySuite}
import org.apache.spark.sql.execution.adaptive.AdaptiveQueryExecSuite
import org.apache.spark.sql.execution.metric.SQLMetricsSuite

class SparksAdaptiveSuite extends AdaptiveQueryExecSuite with WithBusbar {
  override protected def operators: Seq[String] = Seq("SkipAggregate")
}

class SparksSqlMetricsSuite extends SQLMetricsSuite with WithBusbar {
  override protected def operators: Seq[String] = Seq("SkipAggregate")
}

class SparksJoinSuite extends JoinSuite with WithSortedAnswers {
  override protected def operators: Seq[String] = Seq("HashJoin", "SkipAggregate")

  override protected def broadcasts: Seq[String] = Seq(
    "NO_BROADCAST_AND_REPLICATION hint disables broadcast hash joins",
    "broadcastable join with shuffle join hint",
    "broadcasted hash",
    "SPARK-28323",
    "SPARK-32649"
  )
}

class SparksAggregateSuite extends DataFrameAggregateSuite with WithSortedAnswers {
  override protected def operators: Seq[String] = Seq("SkipAggregate")
}

class SparksSubquerySuite extends SubquerySuite with WithSortedAnswers {
  override protected def operators: Seq[String] = Seq("HashJoin", "SkipAggregate")
}
