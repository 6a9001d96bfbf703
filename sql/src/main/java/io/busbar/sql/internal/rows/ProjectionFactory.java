package io.busbar.sql.internal.rows;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.expressions.UnsafeProjection;

/** A projection is generated code, which cannot be serialized. So each task creates its own. */
public interface ProjectionFactory extends Serializable {
  UnsafeProjection create();
}
