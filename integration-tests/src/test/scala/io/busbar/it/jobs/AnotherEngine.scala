package io.busbar.it.jobs

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.SparkSessionExtensions
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.Attribute
import org.apache.spark.sql.catalyst.rules.Rule
import org.apache.spark.sql.execution.{ColumnarRule, RangeExec, SparkPlan, UnaryExecNode}

/** Stands for a vendor's extension. It adds its operators last, and only when it is switched on. */
class AnotherEngine extends (SparkSessionExtensions => Unit) {
  override def apply(extensions: SparkSessionExtensions): Unit = extensions.injectColumnar { _ =>
    new ColumnarRule {
      override def postColumnarTransitions: Rule[SparkPlan] = new Rule[SparkPlan] {
        override def apply(plan: SparkPlan): SparkPlan =
          if (!conf.contains("spark.anotherEngine")) plan
          else plan.transformUp { case range: RangeExec => VendorsExec(range) }
      }
    }
  }
}

case class VendorsExec(child: SparkPlan) extends UnaryExecNode {
  override def output: Seq[Attribute] = child.output
  override protected def doExecute(): RDD[InternalRow] = child.execute()
  override protected def withNewChildInternal(child: SparkPlan): SparkPlan = copy(child)
}
