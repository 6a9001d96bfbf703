package io.busbar.sql.internal.rules.plan;

import static io.busbar.sql.internal.rules.plan.Scala.list;
import static java.util.Objects.requireNonNull;

import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.codegen.CodegenContext;
import org.apache.spark.sql.catalyst.expressions.codegen.ExprCode;
import org.apache.spark.sql.execution.CodegenSupport;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;

/** A passage that takes part in whole-stage code generation. */
public abstract class GeneratedPassage extends Passage implements CodegenSupport {
  private static final long serialVersionUID = 1;

  private transient @Nullable CodegenSupport parent;

  protected GeneratedPassage(SparkPlan child) {
    super(child);
  }

  @Override
  public CodegenSupport parent() {
    return requireNonNull(parent);
  }

  @Override
  public void parent_$eq(CodegenSupport parent) {
    this.parent = parent;
  }

  @Override
  public Seq<RDD<InternalRow>> inputRDDs() {
    return ((CodegenSupport) child()).inputRDDs();
  }

  @Override
  public String doProduce(CodegenContext code) {
    return ((CodegenSupport) child()).produce(code, this);
  }

  /** Declares a field of the generated class, and returns its name. */
  protected static String field(CodegenContext code, String type, String name, String value) {
    return code.addMutableState(type, name, field -> field + " = " + value + ";", true, true);
  }

  /** Returns the code of an expression over the columns of the child's current row. */
  protected ExprCode evaluate(CodegenContext code, Expression expression, Seq<ExprCode> columns) {
    code.currentVars_$eq(columns);
    return Expressions.bind(expression, list(child().output())).genCode(code);
  }
}
