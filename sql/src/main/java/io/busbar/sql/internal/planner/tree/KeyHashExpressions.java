package io.busbar.sql.internal.planner.tree;

import static io.busbar.sql.internal.planner.compat.ScalaConversions.seq;

import io.busbar.sql.internal.key.KeyHash;
import java.util.List;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.UnixDate;
import org.apache.spark.sql.catalyst.expressions.XxHash64;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.LongType;
import scala.Option;

/** Builds the Catalyst expressions that compute a key's 64-bit {@link KeyHash}. */
public final class KeyHashExpressions {
  private static final long SEED = 0x6275_7362_6172L;

  private KeyHashExpressions() {}

  /**
   * Returns the hash of a join key. It is null if any part of the key is null, since such a key
   * matches nothing. A single integer or date is its own hash.
   */
  public static Expression forJoin(List<Expression> key) {
    if (KeyHash.isExact(key)) {
      return widened(KeyHash.isIntegral(key.get(0)) ? key.get(0) : new UnixDate(key.get(0)));
    }
    Expression hash = forGrouping(key);
    return key.stream()
        .filter(Expression::nullable)
        .<Expression>map(IsNull::new)
        .reduce(Or::new)
        .<Expression>map(anyNull -> new If(anyNull, new Literal(null, DataTypes.LongType), hash))
        .orElse(hash);
  }

  /**
   * Returns the hash of a grouping key. It is never null, and its bits are uniformly distributed.
   */
  public static Expression forGrouping(List<Expression> key) {
    return new XxHash64(seq(key.stream().map(KeyHashExpressions::widened).toList()), SEED);
  }

  /** Casts integers to {@code bigint}, so that equal values of different widths hash alike. */
  public static Expression widened(Expression part) {
    return KeyHash.isIntegral(part) && !(part.dataType() instanceof LongType)
        ? new Cast(part, DataTypes.LongType, Option.empty())
        : part;
  }
}
