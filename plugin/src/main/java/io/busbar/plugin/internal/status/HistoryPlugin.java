package io.busbar.plugin.internal.status;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.busbar.plugin.internal.compat.Listeners;
import java.util.List;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.ElementTrackingStore;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.util.kvstore.KVIndex;
import org.apache.spark.util.kvstore.KVStore;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/**
 * Adds Busbar's tab to the history server, which finds this class if the jar is on its class path.
 */
public final class HistoryPlugin extends Listeners {
  /** The board, in the history server's store. */
  public record Stored(List<Report> reports) {
    @KVIndex
    @JsonIgnore
    public String key() {
      return "";
    }
  }

  @Override
  protected SparkListener listenerFor(ElementTrackingStore store) {
    var board = new Board();
    store.onFlush(
        () -> {
          if (!board.reports().isEmpty()) {
            store.write(new Stored(board.reports()));
          }
          return BoxedUnit.UNIT;
        });
    return board;
  }

  @Override
  public void setupUI(SparkUI ui) {
    KVStore store = ui.store().store();
    try {
      if (store.count(Stored.class) > 0) {
        List<Report> reports = store.read(Stored.class, "").reports();
        StatusPage.attach(ui, () -> reports);
      }
    } catch (Exception | LinkageError e) {
      LoggerFactory.getLogger(HistoryPlugin.class)
          .warn("Busbar adds no tab for this application.", e);
    }
  }
}
