package io.busbar.plugin.internal.status;

import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A listener event with one sentence on what Busbar did to a query, or left alone and why. It holds
 * no value from a row.
 *
 * <p>Event logs store this as JSON under the class's name, so neither that name nor a JSON field
 * may change.
 *
 * @param query the id of the SQL execution
 */
public record QueryNote(long query, String text) implements SparkListenerEvent {
  private static final Logger LOG = LoggerFactory.getLogger(QueryNote.class);
  private static final int MAX_LENGTH = 500;

  /** Posts a note on the query that the calling thread runs, if there is one. */
  public static void post(SparkContext spark, String text) {
    long query = NumberUtils.toLong(spark.getLocalProperty("spark.sql.execution.id"), -1);
    if (query >= 0) {
      var note =
          new QueryNote(
              query, StringUtils.abbreviate(StringUtils.normalizeSpace(text), MAX_LENGTH));
      LOG.info("Query {}: {}", query, note.text);
      spark.listenerBus().post(note);
    }
  }
}
