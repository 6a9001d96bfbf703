package io.busbar.ui.internal;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.busbar.plugin.internal.status.Activity;
import io.busbar.plugin.internal.status.Report;
import io.busbar.plugin.internal.status.StatusStore;
import io.busbar.plugin.internal.status.Work;
import io.busbar.ui.internal.compat.HistoryPluginBase;
import io.busbar.ui.internal.compat.SparkTab;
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
public final class HistoryPlugin extends HistoryPluginBase {
  /**
   * The tab's data, as it is kept in the history server's key-value store.
   *
   * @param work null in a store that an earlier release has written
   */
  public record Stored(List<Report> reports, Activity activity, @Nullable Work work) {
    @KVIndex
    @JsonIgnore
    public String key() {
      return "";
    }
  }

  @Override
  protected SparkListener listenerFor(ElementTrackingStore store) {
    var status = new StatusStore();
    store.onFlush(
        () -> {
          if (!status.reports().isEmpty()) {
            store.write(new Stored(status.reports(), status.activity(), status.work()));
          }
          return BoxedUnit.UNIT;
        });
    return status;
  }

  @Override
  public void setupUI(SparkUI ui) {
    KVStore store = ui.store().store();
    try {
      if (store.count(Stored.class) > 0) {
        Stored stored = store.read(Stored.class, "");
        Work work = Objects.requireNonNullElse(stored.work(), new Work(List.of(), List.of()));
        SparkTab.attach(ui, () -> StatusPage.of(stored.reports(), stored.activity(), work));
      }
    } catch (Exception | LinkageError e) {
      LoggerFactory.getLogger(HistoryPlugin.class)
          .warn("Busbar adds no tab for this application.", e);
    }
  }
}
