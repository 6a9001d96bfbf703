package io.busbar.it

import org.apache.spark.SparkConf
import org.apache.spark.sql.DataFrameWindowFramesSuite
import org.apache.spark.sql.execution.SQLWindowFunctionSuite

/** One of Spark's suites, in which each sort and aggregate of Busbar's spills after every row. */
trait Spilling extends WithBusbar {
  override def sparkConf: SparkConf = super.sparkConf.set("spark.busbar.sql.spillThreshold", "1")
}

class SparksSpillingAggregateSuite extends SparksAggregateSuite with Spilling

class SparksSpillingWindowFunctionsSuite extends SparksWindowFunctionsSuite with Spilling {
  // They expect that nothing spills.
  override protected def inapplicable: Seq[String] = Seq(
    "Window spill with less than the inMemoryThreshold",
    "but less than the spillThreshold",
    "SPARK-49386: Window spill"
  )

  override protected def stockOperators: Seq[String] = Nil
}

class SparksSpillingWindowFramesSuite extends DataFrameWindowFramesSuite with Spilling {
  override protected def operators: Seq[String] = Seq("Sort")
}

class SparksSpillingSqlWindowSuite extends SQLWindowFunctionSuite with Spilling {
  override protected def operators: Seq[String] = Seq("Sort")
}
