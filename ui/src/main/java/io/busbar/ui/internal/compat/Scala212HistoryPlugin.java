package io.busbar.ui.internal.compat;

import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.ElementTrackingStore;

/**
 * Makes javac generate a bridge method for Scala 2.12, where {@code createListeners} returns {@code
 * scala.collection.Seq} and not {@code scala.collection.immutable.Seq}.
 */
interface Scala212HistoryPlugin {
  scala.collection.Seq<SparkListener> createListeners(SparkConf conf, ElementTrackingStore store);
}
