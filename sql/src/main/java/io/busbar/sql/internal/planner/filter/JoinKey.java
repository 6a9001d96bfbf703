package io.busbar.sql.internal.planner.filter;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.key.KeyHash;
import io.busbar.sql.internal.planner.analysis.Hazard;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.KeyHashExpressions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/** Some or all of a join's key expressions, in terms of the columns at one location in the plan. */
record JoinKey(List<Expression> parts) {
  Expression keyHash() {
    return KeyHashExpressions.forJoin(parts);
  }

  /**
   * Returns whether all parts are plain columns. Only those can be evaluated earlier than Spark
   * would, with no risk of an error.
   */
  boolean isColumns() {
    return parts.stream().allMatch(Attribute.class::isInstance);
  }

  /**
   * Returns whether each of the expressions that may fail is a part of this key. A filter then
   * evaluates it even for the rows that it drops, and so fails where stock Spark does.
   */
  boolean coversAllThatMayFail(List<Expression> expressions) {
    return expressions.stream()
        .filter(expression -> Hazard.noticesDroppedRows(Hazard.of(expression)))
        .map(KeyHash::withoutWidening)
        .allMatch(expression -> parts.stream().anyMatch(expression::semanticEquals));
  }

  boolean isInOutputOf(SparkPlan node) {
    return parts.stream().allMatch(part -> part.references().subsetOf(node.outputSet()));
  }

  boolean isSameAs(JoinKey other) {
    return parts.size() == other.parts.size()
        && IntStream.range(0, parts.size())
            .allMatch(i -> parts.get(i).semanticEquals(other.parts.get(i)));
  }

  /**
   * Replaces each column of {@code from} in the key by the column at the same position of {@code
   * to}.
   */
  JoinKey remap(List<Attribute> from, List<Attribute> to) {
    return new JoinKey(
        parts.stream()
            .map(
                part ->
                    Expressions.replace(
                        part, column -> to.get(Expressions.positionOf(column, from))))
            .toList());
  }

  /**
   * Returns the key in terms of the input of a projection, if that only renames or widens its
   * columns.
   */
  Optional<JoinKey> below(Seq<? extends NamedExpression> results) {
    List<? extends NamedExpression> named = list(results);
    return map(
        part -> {
          int position = Expressions.positionOf(part, named);
          Object result = position < 0 ? null : named.get(position);
          return result instanceof Alias alias ? alias.child() : (Expression) result;
        });
  }

  /**
   * Returns the equivalent key on a join's other side, if each of this key's columns is among the
   * join's keys.
   */
  Optional<JoinKey> acrossJoin(Seq<Expression> own, Seq<Expression> others) {
    List<Expression> keys = list(own).stream().map(KeyHash::withoutWidening).toList();
    return map(
        part ->
            IntStream.range(0, keys.size())
                .filter(i -> keys.get(i).semanticEquals(part))
                .mapToObj(list(others)::get)
                .findFirst()
                .orElse(null));
  }

  private Optional<JoinKey> map(Function<Expression, @Nullable Expression> change) {
    List<Expression> changed = new ArrayList<>();
    for (Expression part : parts) {
      Expression other = change.apply(part);
      if (other == null || !(KeyHash.withoutWidening(other) instanceof Attribute column)) {
        return Optional.empty();
      }
      changed.add(column);
    }
    return Optional.of(new JoinKey(changed));
  }

  @Override
  public String toString() {
    return parts.stream().map(Object::toString).collect(Collectors.joining(", ", "[", "]"));
  }
}
