package io.busbar.ui.internal.compat;

import org.apache.spark.SparkConf;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.AppHistoryServerPlugin;
import org.apache.spark.status.ElementTrackingStore;

/** The base of a history server plugin with one listener. It works on Scala 2.12 and 2.13. */
public abstract class HistoryPluginBase implements AppHistoryServerPlugin, Scala212HistoryPlugin {
  protected abstract SparkListener listenerFor(ElementTrackingStore store);

  @Override
  public scala.collection.immutable.Seq<SparkListener> createListeners(
      SparkConf conf, ElementTrackingStore store) {
    return scala.Option.apply(listenerFor(store)).toList();
  }
}
