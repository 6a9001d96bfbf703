package com.example;

import io.busbar.collectives.Communicator;
import io.busbar.collectives.ReduceOp;
import io.busbar.collectives.spark.BarrierCollectives;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** Subtracts the mean of all partitions from each number, in one stage. */
public final class Centre {
  private Centre() {}

  public static void main(String[] args) {
    try (var spark = new JavaSparkContext(new SparkConf().setAppName("Centre"))) {
      JavaRDD<Double> numbers = spark.parallelize(List.of(1.0, 2.0, 4.0, 9.0), 2);
      System.out.println(BarrierCollectives.mapPartitions(numbers, Centre::centre).collect());
    }
  }

  private static Iterator<Double> centre(Communicator comm, Iterator<Double> rows) {
    List<Double> mine = new ArrayList<>();
    rows.forEachRemaining(mine::add);
    double[] sumAndCount = {mine.stream().mapToDouble(value -> value).sum(), mine.size()};
    comm.allReduce(sumAndCount, ReduceOp.SUM);
    return mine.stream().map(value -> value - sumAndCount[0] / sumAndCount[1]).iterator();
  }
}
