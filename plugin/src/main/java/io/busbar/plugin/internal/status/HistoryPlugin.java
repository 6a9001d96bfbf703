package io.busbar.plugin.internal.status;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.busbar.plugin.internal.compat.Listeners;
import io.busbar.plugin.internal.compat.SparkTab;
import java.util.List;
import java.util.Objects;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.status.ElementTrackingStore;
import org.apache.spark.ui.SparkUI;
import org.apache.spark.util.kvstore.KVIndex;
import org.apache.spark.util.kvstore.KVStore;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import scala.runtime.BoxedUnit;

/**
 * Adds Busbar's tab to the history server, which finds this class if the jar is on its class path.
 */
public final class HistoryPlugin extends Listeners {
  /** The board, in the history server's store. Earlier releases stored no activity. */
  public record Stored(List<Report> reports, @Nullable Activity activity) {
    @KVIndex
    @JsonIgnore
    public String key() {
      return "";
    }
  }

  @Override
  protected SparkListener listenerFor(ElementTrackingStore store) {
    var board = new StatusStore();
    store.onFlush(
        () -> {
          if (!board.reports().isEmpty()) {
            store.write(new Stored(board.reports(), board.activity()));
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
        Stored stored = store.read(Stored.class, "");
        Activity activity = Objects.requireNonNullElse(stored.activity(), Activity.NONE);
        SparkTab.attach(ui, () -> StatusPage.of(stored.reports(), activity));
      }
    } catch (Exception | LinkageError e) {
      LoggerFactory.getLogger(HistoryPlugin.class)
          .warn("Busbar adds no tab for this application.", e);
    }
  }
}
