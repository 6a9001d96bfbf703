package io.busbar.sql.internal.planner.aggregate;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.aggregate.ObjectAggregator;
import io.busbar.sql.internal.planner.compat.SqlShims;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.MutableProjection;
import org.apache.spark.sql.catalyst.expressions.MutableProjection$;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.SpecificInternalRow;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;
import org.apache.spark.sql.catalyst.expressions.UnsafeRow;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.PartialMerge$;
import org.apache.spark.sql.catalyst.expressions.aggregate.TypedImperativeAggregate;
import org.apache.spark.sql.execution.aggregate.AggregationIterator;
import org.apache.spark.sql.execution.aggregate.ObjectHashAggregateExec;
import org.apache.spark.sql.types.DataType;
import org.jspecify.annotations.Nullable;
import scala.Function2;
import scala.collection.immutable.Seq;

/**
 * Gives an {@link ObjectAggregator} the functions of Spark's own aggregate. Spark keeps the code
 * that binds and calls them in its iterators, so this class has one of those, without any rows.
 */
final class SparkAggregateFunctions implements ObjectAggregator.Functions {
  private record Spec(
      Seq<NamedExpression> key,
      Seq<Attribute> input,
      Seq<AggregateExpression> calls,
      Seq<Attribute> values,
      int inputBufferOffset,
      Seq<NamedExpression> results)
      implements ObjectAggregator.FunctionsFactory {
    @Override
    public ObjectAggregator.Functions create() {
      return new SparkAggregateFunctions(this);
    }
  }

  private final Spec spec;
  private final AggregationIterator spark;
  private final List<DataType> bufferTypes;
  private @Nullable UnsafeProjection serializer;
  private @Nullable Function2<InternalRow, InternalRow, scala.runtime.BoxedUnit> merger;

  private SparkAggregateFunctions(Spec spec) {
    Function2<Seq<Expression>, Seq<Attribute>, MutableProjection> compile =
        MutableProjection$.MODULE$::create;
    spark =
        SqlShims.newAggregationIterator(
            TaskContext.getPartitionId(),
            spec.key,
            spec.input,
            seq(List.of()).iterator(),
            spec.calls,
            spec.values,
            spec.inputBufferOffset,
            spec.results,
            compile);
    this.spec = spec;
    bufferTypes =
        Arrays.stream(spark.aggregateFunctions())
            .flatMap(function -> list(function.aggBufferAttributes()).stream())
            .map(Expression::dataType)
            .toList();
  }

  static ObjectAggregator.FunctionsFactory of(ObjectHashAggregateExec aggregate) {
    return new Spec(
        aggregate.groupingExpressions(),
        aggregate.inputAttributes(),
        aggregate.aggregateExpressions(),
        aggregate.aggregateAttributes(),
        aggregate.initialInputBufferOffset(),
        aggregate.resultExpressions());
  }

  @Override
  public InternalRow newBuffer() {
    var buffer = new SpecificInternalRow(seq(bufferTypes));
    reset(buffer);
    return buffer;
  }

  @Override
  public void reset(InternalRow buffer) {
    spark.initializeBuffer(buffer);
  }

  @Override
  public UnsafeRow groupingKey(UnsafeRow row) {
    return spark.groupingProjection().apply(row);
  }

  @Override
  public void update(InternalRow buffer, UnsafeRow row) {
    spark.processRow().apply(buffer, row);
  }

  @Override
  public UnsafeRow serialize(InternalRow buffer) {
    for (AggregateFunction function : spark.aggregateFunctions()) {
      if (function instanceof TypedImperativeAggregate<?> typed) {
        typed.serializeAggregateBufferInPlace(buffer);
      }
    }
    if (serializer == null) {
      serializer = UnsafeProjection.create(bufferTypes.toArray(DataType[]::new));
    }
    return serializer.apply(buffer).copy();
  }

  @Override
  public void merge(InternalRow buffer, UnsafeRow serialized) {
    if (merger == null) {
      Seq<AggregateExpression> calls =
          seq(list(spec.calls).stream().map(SparkAggregateFunctions::merging).toList());
      List<AggregateFunction> functions = List.of(spark.initializeAggregateFunctions(calls, 0));
      List<AttributeReference> input =
          functions.stream()
              .flatMap(function -> list(function.inputAggBufferAttributes()).stream())
              .toList();
      merger = spark.generateProcessRow(calls, seq(functions), seq(input));
    }
    merger.apply(buffer, serialized);
  }

  @Override
  public UnsafeRow output(UnsafeRow groupingKey, InternalRow buffer) {
    return spark.generateOutput().apply(groupingKey, buffer);
  }

  /** Returns the call that merges the buffers of another. */
  static AggregateExpression merging(AggregateExpression call) {
    return new AggregateExpression(
        call.aggregateFunction(),
        PartialMerge$.MODULE$,
        call.isDistinct(),
        call.filter(),
        call.resultId());
  }
}
