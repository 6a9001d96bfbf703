package io.busbar.sql.internal.rules.join;

import static io.busbar.sql.internal.rules.plan.Scala.list;

import io.busbar.sql.internal.rules.plan.CodeReader;
import io.busbar.sql.internal.rules.plan.Expressions;
import io.busbar.sql.internal.rules.plan.KeyCodes;
import io.busbar.sql.internal.rules.plan.Passage;
import io.busbar.sql.internal.rules.plan.Scala;
import java.io.Serializable;
import java.util.List;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.SparkPlan;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;
import scala.collection.immutable.Seq;

/** Stands below a join's shuffle, and measures how often its keys repeat. */
public final class SketchKeysExec extends Passage {
  private static final long serialVersionUID = 1;

  private final Seq<Expression> key;

  /** Made on first use, since most copies of a plan never run. */
  private transient @Nullable KeySketch sketch;

  public SketchKeysExec(Seq<Expression> key, SparkPlan child) {
    super(child);
    this.key = key;
  }

  synchronized KeySketch sketch() {
    if (sketch == null) {
      sketch = new KeySketch();
      sparkContext().register(sketch);
    }
    return sketch;
  }

  @Override
  protected List<Object> arguments() {
    return List.of(key, child());
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new SketchKeysExec(key, child);
  }

  /** It changes no row, so it must not keep an exchange from being reused. */
  @Override
  public SparkPlan doCanonicalize() {
    return (SparkPlan) child().canonicalized();
  }

  @Override
  public RDD<InternalRow> doExecute() {
    var sketching =
        new Sketching(Expressions.bind(KeyCodes.of(list(key)), list(output())), sketch());
    return child().execute().mapPartitions(sketching, true, Scala.tag(InternalRow.class));
  }

  private record Sketching(Expression code, KeySketch sketch)
      implements Function1<Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Iterator<InternalRow> rows) {
      var codes = new CodeReader(code);
      return new AbstractIterator<>() {
        @Override
        public boolean hasNext() {
          return rows.hasNext();
        }

        @Override
        public InternalRow next() {
          InternalRow row = rows.next();
          if (codes.read(row)) {
            sketch.addKey(codes.code());
          } else {
            sketch.addNull();
          }
          return row;
        }
      };
    }
  }
}
