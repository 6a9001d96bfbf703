package io.busbar.ui.internal;

import io.busbar.plugin.internal.BusbarDriverPlugin;
import io.busbar.plugin.internal.PluginModule;
import io.busbar.plugin.internal.status.StatusStore;
import io.busbar.ui.internal.compat.SparkTab;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Adds Busbar's tab to the UI of a running application. */
public final class UiModule implements PluginModule {
  private static final Logger LOG = LoggerFactory.getLogger(UiModule.class);

  @Override
  public void startDriver(BusbarDriverPlugin driver) {
    StatusStore status = driver.status();
    try {
      if (driver.spark().ui().isDefined()) {
        SparkTab.attach(
            driver.spark().ui().get(),
            () -> StatusPage.of(status.reports(), status.activity(), status.work()));
      }
    } catch (LinkageError e) {
      LOG.warn("Busbar adds no tab to the UI, as this build of Spark differs: {}", e.toString());
    }
  }
}
