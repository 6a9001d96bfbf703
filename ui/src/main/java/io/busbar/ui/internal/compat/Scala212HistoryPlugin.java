package io.busbar.ui.internal.compat;

import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.ElementTrackingStore;

/** Makes javac add the method that Scala 2.12 calls, whose {@code Seq} is another type. */
interface Scala212HistoryPlugin {
  scala.collection.Seq<SparkListener> createListeners(SparkConf conf, ElementTrackingStore store);
}
