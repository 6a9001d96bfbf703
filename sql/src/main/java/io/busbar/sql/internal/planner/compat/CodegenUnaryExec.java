package io.busbar.sql.internal.planner.compat;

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

/** A plan node with one child that takes part in whole-stage code generation. */
public abstract class CodegenUnaryExec extends UnaryExec implements CodegenSupport {
  private static final long serialVersionUID = 1;

  private transient @Nullable CodegenSupport parent;

  protected CodegenUnaryExec(SparkPlan child) {
    super(child);
  }

  @Override
  public CodegenSupport parent() {
    return requireNonNull(parent);
  }

  /** The setter of the trait's variable, which Scala's compiler would generate. */
  @Override
  public void parent_$eq(CodegenSupport parent) {
    this.parent = parent;
  }

  @Override
  public Seq<RDD<InternalRow>> inputRDDs() {
    return ((CodegenSupport) child()).inputRDDs();
  }

  /** Passes each row on unchanged, unless a subclass overrides it. */
  @Override
  public String doConsume(CodegenContext ctx, Seq<ExprCode> columns, ExprCode row) {
    return consume(ctx, columns, null);
  }

  @Override
  public String doProduce(CodegenContext ctx) {
    return ((CodegenSupport) child()).produce(ctx, this);
  }

  /** Declares a field of the generated class, and returns its name. */
  protected static String addField(CodegenContext ctx, String type, String name, String value) {
    return ctx.addMutableState(type, name, field -> field + " = " + value + ";", true, true);
  }

  /**
   * Generates the code of an expression that is bound to the child's output, whose current values
   * are in {@code columns}.
   */
  protected static ExprCode evaluate(CodegenContext ctx, Expression bound, Seq<ExprCode> columns) {
    ctx.currentVars_$eq(columns);
    return bound.genCode(ctx);
  }
}
