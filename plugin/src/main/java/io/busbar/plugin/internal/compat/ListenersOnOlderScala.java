package io.busbar.plugin.internal.compat;

import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.ElementTrackingStore;

/** Makes javac add the method that Scala 2.12 calls, whose {@code Seq} is another type. */
interface ListenersOnOlderScala {
  scala.collection.Seq<SparkListener> createListeners(SparkConf conf, ElementTrackingStore store);
}
