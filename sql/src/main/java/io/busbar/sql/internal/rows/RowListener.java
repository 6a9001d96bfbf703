package io.busbar.sql.internal.rows;

import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import scala.collection.AbstractIterator;
import scala.collection.Iterator;

/** Sees each row of one partition as it passes. */
public interface RowListener {
  /** The row is valid only during the call. */
  void onRow(InternalRow row);

  /** Is called once after the last row, and not at all if the partition is not read to its end. */
  default void onEnd() {}

  /** Returns an iterator over the same rows, which calls the listeners as it is read. */
  static Iterator<InternalRow> attach(Iterator<InternalRow> rows, List<RowListener> listeners) {
    RowListener[] all = listeners.toArray(RowListener[]::new);
    return new AbstractIterator<>() {
      private boolean ended;

      @Override
      public boolean hasNext() {
        if (!ended && !rows.hasNext()) {
          ended = true;
          Arrays.stream(all).forEach(RowListener::onEnd);
        }
        return !ended;
      }

      @Override
      public InternalRow next() {
        InternalRow row = rows.next();
        for (RowListener listener : all) {
          listener.onRow(row);
        }
        return row;
      }
    };
  }
}
