package io.busbar.sql.internal.rules.plan;

import java.util.ArrayList;
import java.util.List;
import scala.collection.JavaConverters;
import scala.collection.immutable.Seq;
import scala.reflect.ClassTag;
import scala.reflect.ClassTag$;

/** Conversions that link on Scala 2.12 and 2.13. */
@SuppressWarnings("deprecation")
public final class Scala {
  private Scala() {}

  public static <T> List<T> list(Seq<T> seq) {
    return List.copyOf(JavaConverters.seqAsJavaList(seq));
  }

  public static <T> Seq<T> seq(List<? extends T> list) {
    return JavaConverters.<T>asScalaBuffer(new ArrayList<>(list)).toList();
  }

  public static <T> ClassTag<T> tag(Class<?> type) {
    return ClassTag$.MODULE$.apply(type);
  }
}
