package io.busbar.sql.internal.filter;

import io.busbar.sql.internal.SqlSettings;
import io.busbar.sql.internal.key.KeyHashReader;
import io.busbar.sql.internal.rows.RowListener;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * Checks the keys of a task that runs again after the filter has been built. Other stages have
 * already dropped rows by that filter, so a new key must fail the query.
 */
record RetryKeyValidator(KeyHashReader keyReader, RuntimeFilter filter, String name)
    implements RowListener {
  @Override
  public void onRow(InternalRow row) {
    if (keyReader.read(row) && !filter.mightContain(keyReader.hash())) {
      throw new IllegalStateException(
          "A retried task found a value of "
              + name
              + " that its stage did not have at first, so the join would lose rows. Its input"
              + " has changed while the query ran. Run the query again, or set "
              + SqlSettings.FILTERS.key()
              + "=false.");
    }
  }
}
