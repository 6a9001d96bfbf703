package io.busbar.sql.internal.planner.tree;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.BoundReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import scala.Option;

/**
 * Searches and rewrites Catalyst expressions with Java lambdas, where Catalyst's own methods take
 * Scala's partial functions.
 */
public final class Expressions {
  private Expressions() {}

  public static boolean any(Expression expression, Predicate<Expression> test) {
    return test.test(expression)
        || list(expression.children()).stream().anyMatch(child -> any(child, test));
  }

  /** Replaces each attribute in an expression. */
  public static Expression replace(Expression expression, Function<Attribute, Expression> change) {
    if (expression instanceof Attribute column) {
      return change.apply(column);
    }
    return (Expression)
        expression.withNewChildren(
            seq(
                list(expression.children()).stream()
                    .map(child -> replace(child, change))
                    .toList()));
  }

  /** Replaces each attribute by a reference to its position among the columns. */
  public static Expression bind(Expression expression, List<Attribute> columns) {
    return replace(
        expression,
        column -> {
          int position = positionOf(column, columns);
          if (position < 0) {
            throw new IllegalArgumentException(column + " is not among " + columns);
          }
          return new BoundReference(position, column.dataType(), columns.get(position).nullable());
        });
  }

  /**
   * Returns the position of an attribute among the columns, or -1 if the expression is not one of
   * them.
   */
  public static int positionOf(Expression expression, List<? extends NamedExpression> columns) {
    if (expression instanceof Attribute column) {
      for (int i = 0; i < columns.size(); i++) {
        if (columns.get(i).exprId().equals(column.exprId())) {
          return i;
        }
      }
    }
    return -1;
  }

  /** Returns the names of the columns that some expressions read, for a message. */
  public static String columnNames(List<? extends Expression> expressions) {
    return expressions.stream()
        .flatMap(expression -> list(expression.references().toSeq()).stream())
        .map(column -> "`" + column.name() + "`")
        .distinct()
        .collect(Collectors.joining(", "));
  }

  /** Returns an expression as the definition of a column. */
  public static NamedExpression named(Expression value, Attribute column) {
    return new Alias(
        value, column.name(), column.exprId(), seq(List.of()), Option.empty(), seq(List.of()));
  }
}
