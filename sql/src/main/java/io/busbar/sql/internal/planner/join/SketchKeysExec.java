package io.busbar.sql.internal.planner.join;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.classTag;
import static io.busbar.sql.internal.planner.compat.ScalaConversions.list;

import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.planner.compat.PassThroughExec;
import io.busbar.sql.internal.planner.tree.Expressions;
import io.busbar.sql.internal.planner.tree.KeyHashExpressions;
import io.busbar.sql.internal.sketch.JoinSizeSketch;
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

/** Records the keys of a join's shuffle in a {@link JoinSizeSketch}, as the rows are written. */
public final class SketchKeysExec extends PassThroughExec {
  private static final long serialVersionUID = 1;

  private final Seq<Expression> key;

  /** Created on first use, since most copies of a plan never run. */
  private transient @Nullable JoinSizeSketch sketch;

  public SketchKeysExec(Seq<Expression> key, SparkPlan child) {
    super(child);
    this.key = key;
  }

  synchronized JoinSizeSketch sketch() {
    if (sketch == null) {
      sketch = new JoinSizeSketch();
      sparkContext().register(sketch);
    }
    return sketch;
  }

  @Override
  public String nodeName() {
    return "BusbarSketchKeys";
  }

  @Override
  protected List<Object> arguments() {
    return List.of(key, child());
  }

  @Override
  public SparkPlan withNewChildInternal(SparkPlan child) {
    return new SketchKeysExec(key, child);
  }

  @Override
  public RDD<InternalRow> doExecute() {
    var sketching =
        new Sketching(
            Expressions.bind(KeyHashExpressions.forJoin(list(key)), list(output())), sketch());
    return child().execute().mapPartitions(sketching, true, classTag(InternalRow.class));
  }

  private record Sketching(Expression keyHash, JoinSizeSketch sketch)
      implements Function1<Iterator<InternalRow>, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(Iterator<InternalRow> rows) {
      var keyReader = new KeyHashReader(keyHash);
      return new AbstractIterator<>() {
        @Override
        public boolean hasNext() {
          return rows.hasNext();
        }

        @Override
        public InternalRow next() {
          InternalRow row = rows.next();
          if (keyReader.read(row)) {
            sketch.addKey(keyReader.hash());
          } else {
            sketch.addNull();
          }
          return row;
        }
      };
    }
  }
}
