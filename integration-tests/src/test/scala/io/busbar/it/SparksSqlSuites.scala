package io.busbar.it

import org.apache.spark.sql.{DataFrameAggregateSuite, JoinSuite, SubquerySuite}
import org.apache.spark.sql.execution.adaptive.AdaptiveQueryExecSuite
import org.apache.spark.sql.execution.metric.SQLMetricsSuite

class SparksAdaptiveSuite extends AdaptiveQueryExecSuite with WithBusbar {
  override protected def operators: Seq[String] = Seq("SkipAggregate")

  override protected def broadcasts: Seq[String] = Seq("SPARK-33933")

  override protected def planShapes: Seq[String] =
    Seq("Empty stage coalesced to 1-partition RDD", "SPARK-33551: Do not use AQE shuffle read")

  override protected def stockOperators: Seq[String] =
    Seq("SPARK-36032", "SPARK-37063", "SPARK-50258")

  override protected def fallbacks: Seq[String] =
    Seq("shuffles of over 1048576 partitions", "TestProblematicCoalesceExec")
}

class SparksSqlMetricsSuite extends SQLMetricsSuite with WithBusbar {
  override protected def operators: Seq[String] = Seq("Deal")

  override protected def broadcasts: Seq[String] =
    Seq("range metrics", "Add numRows to metric of BroadcastExchangeExec")

  override protected def stockOperators: Seq[String] = Seq(
    "ObjectHashAggregate metrics",
    "Sort metrics",
    "SortMergeJoin metrics",
    "Add spill size metrics for window",
    "Add numOutputRows metric for WindowGroupLimitExec"
  )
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
  override protected def operators: Seq[String] = Seq("SkipAggregate", "Sort", "Aggregate")

  // Two cases on intervals that overflow expect the exception of that count.
  override protected def countsRdd: Boolean = true
}

class SparksSubquerySuite extends SubquerySuite with WithSortedAnswers {
  override protected def operators: Seq[String] = Seq("HashJoin", "SkipAggregate")

  override protected def broadcasts: Seq[String] =
    Seq("SPARK-32290: SingleColumn Null Aware Anti Join Optimize", "SPARK-36280")
}
