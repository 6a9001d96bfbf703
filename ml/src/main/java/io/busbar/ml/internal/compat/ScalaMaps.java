package io.busbar.ml.internal.compat;

import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import org.apache.spark.util.collection.OpenHashMap;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Reproduces the iteration order of Scala's maps, on which MLlib's results depend. It uses only
 * methods that Scala 2.12 and 2.13 share.
 */
public final class ScalaMaps {
  /** An immutable map of up to this size iterates in insertion order. */
  private static final int SMALL = 4;

  private ScalaMaps() {}

  /**
   * Returns the order that keys have after they are put in a mutable hash map, which is then made
   * immutable.
   */
  public static List<Integer> orderOf(Collection<Integer> keys) {
    var mutable = new scala.collection.mutable.HashMap<Integer, Integer>();
    var immutable = new scala.collection.immutable.HashMap<Integer, Integer>();
    for (Integer key : keys) {
      mutable.update(key, key);
      immutable = immutable.updated(key, key);
    }
    Iterator<Tuple2<Integer, Integer>> entries =
        keys.size() <= SMALL ? mutable.iterator() : immutable.iterator();
    List<Integer> order = new ArrayList<>();
    while (entries.hasNext()) {
      order.add(entries.next()._1());
    }
    return order;
  }

  /**
   * Sums values in the order that they have after they are put in Spark's {@code OpenHashMap},
   * which is then made an immutable map.
   */
  public static double sumOfValues(double[] keys, double[] values) {
    Iterator<Tuple2<Object, Object>> entries;
    if (keys.length <= SMALL) {
      ClassTag<Object> doubles = ClassTag$.MODULE$.apply(double.class);
      var open = new OpenHashMap<>(doubles, doubles);
      for (int i = 0; i < keys.length; i++) {
        open.update(keys[i], values[i]);
      }
      entries = open.iterator();
    } else {
      var immutable = new scala.collection.immutable.HashMap<Object, Object>();
      for (int i = 0; i < keys.length; i++) {
        immutable = immutable.updated(keys[i], values[i]);
      }
      entries = immutable.iterator();
    }
    double sum = 0;
    while (entries.hasNext()) {
      sum += (Double) entries.next()._2();
    }
    return sum;
  }
}
