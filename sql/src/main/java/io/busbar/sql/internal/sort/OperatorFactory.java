package io.busbar.sql.internal.sort;

import io.busbar.sql.internal.rows.RowOperator;
import java.io.Serializable;

/** Is sent to the tasks, and creates an operator for each partition. */
public interface OperatorFactory extends Serializable {
  RowOperator create(SorterContext context);
}
