package io.busbar.sql.internal.planner.compat;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import scala.collection.JavaConverters;
import scala.collection.immutable.HashMap$;
import scala.collection.immutable.Seq;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/**
 * Converts between Java and Scala collections, using only methods that both Scala 2.12 and 2.13
 * have.
 */
@SuppressWarnings("deprecation")
public final class ScalaConversions {
  private ScalaConversions() {}

  public static <T> List<T> list(Seq<T> seq) {
    return List.copyOf(JavaConverters.seqAsJavaList(seq));
  }

  public static <T> Seq<T> seq(List<? extends T> list) {
    return JavaConverters.<T>asScalaBuffer(new ArrayList<>(list)).toList();
  }

  public static <K, V> scala.collection.immutable.Map<K, V> map(Map<K, V> map) {
    // HashMap.updated has one signature in both Scala versions, and Map.updated does not.
    scala.collection.immutable.HashMap<K, V> converted = HashMap$.MODULE$.empty();
    for (Map.Entry<K, V> entry : map.entrySet()) {
      converted = converted.updated(entry.getKey(), entry.getValue());
    }
    return converted;
  }

  public static <T> ClassTag<T> classTag(Class<?> type) {
    return ClassTag$.MODULE$.apply(type);
  }
}
