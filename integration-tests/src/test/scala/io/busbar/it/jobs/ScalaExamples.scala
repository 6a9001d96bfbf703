package io.busbar.it.jobs

import io.busbar.collectives.spark.BarrierCollectives
import io.busbar.collectives.{Data, ReduceOp}
import org.apache.spark.SparkContext
import scala.util.Using

/** The examples of docs/collectives.md, which must have the lines between the marks. */
object ScalaExamples {
  def numbered(): String = {
    val words = SparkContext.getOrCreate().parallelize(Seq("a", "b", "a", "c", "b"), 2)
    // example
    val numbered = words.barrier().mapPartitions { partition =>
      Using.resource(BarrierCollectives.open()) { comm =>
        val mine = partition.toVector
        val end = Array(mine.size.toLong)
        comm.scan(Data.of(end), ReduceOp.SUM)
        val vocabulary =
          comm.allReduceObject[Vector[String]](mine.distinct, (a, b) => (a ++ b).distinct)
        mine.map(vocabulary.indexOf).zip(end(0) - mine.size until end(0)).iterator
      }
    }
    // end
    numbered.collect().mkString
  }
}
