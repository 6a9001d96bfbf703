package io.busbar.it

import org.apache.spark.sql.{DataFrame, QueryTest, Row}
import org.apache.spark.sql.catalyst.expressions.RowOrdering
import org.apache.spark.sql.catalyst.plans.logical.Join
import org.apache.spark.sql.functions.col

/**
 * The rules leave a join alone if a program collects its rows, as most of Spark's cases do. Below
 * an `ORDER BY` nobody can tell their order, so this checks the answer of a join there too.
 */
trait WithSortedAnswers extends QueryTest with WithBusbar {

  /** Returns a query ordered by its columns, if it has a join and a column that can be ordered. */
  protected def sortedIfJoined(query: DataFrame): Option[DataFrame] = {
    val names = query.columns.indices.map(index => s"c$index")
    val keys = names.zip(query.schema).collect {
      case (name, field) if RowOrdering.isOrderable(field.dataType) => col(name)
    }
    val joins = query.queryExecution.optimizedPlan.exists(_.isInstanceOf[Join])
    Option.when(joins && keys.nonEmpty)(query.toDF(names: _*).sort(keys: _*))
  }

  /** The sorted query takes the place of Spark's count of the RDD, whose joins stay stock's. */
  protected def countsRdd: Boolean = false

  override protected def checkAnswer(df: => DataFrame, expected: Seq[Row]): Unit = {
    val query = df
    assertEmptyMissingInput(query)
    QueryTest.checkAnswer(query, expected, countsRdd)
    for {
      sorted <- sortedIfJoined(query)
      difference <- QueryTest.sameRows(expected, sorted.collect().toSeq)
    } fail(s"Below an ORDER BY:\n$difference\n${sorted.queryExecution.executedPlan}")
  }
}
