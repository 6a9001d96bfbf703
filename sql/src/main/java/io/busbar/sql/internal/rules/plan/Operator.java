package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import java.util.List;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.IndexedSeq;

/** What Spark expects of a plan's node, and gets from a case class in Scala. */
public abstract class Operator extends SparkPlan {
  private static final long serialVersionUID = 1;

  /** Returns the arguments of the one public constructor, through which Spark makes copies. */
  protected abstract List<Object> arguments();

  protected abstract SparkPlan with(List<SparkPlan> children);

  @Override
  public SparkPlan withNewChildrenInternal(IndexedSeq<SparkPlan> children) {
    return with(list(children));
  }

  @Override
  public String nodeName() {
    return "Busbar" + super.nodeName();
  }

  @Override
  public int productArity() {
    return arguments().size();
  }

  @Override
  public Object productElement(int index) {
    return arguments().get(index);
  }

  @Override
  @SuppressWarnings("EqualsGetClass")
  public boolean canEqual(Object other) {
    return other.getClass() == getClass();
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Operator operator
        && canEqual(operator)
        && arguments().equals(operator.arguments());
  }

  @Override
  public int hashCode() {
    return arguments().hashCode();
  }
}
