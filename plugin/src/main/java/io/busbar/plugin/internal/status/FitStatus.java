package io.busbar.plugin.internal.status;

import java.util.Locale;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.jspecify.annotations.Nullable;

/**
 * A listener event with the state of one call of an estimator's {@code fit}. A later event with the
 * same id replaces it.
 *
 * <p>Event logs store this as JSON under the class's name, so neither that name nor a JSON field
 * may change.
 *
 * @param trainer "Busbar", or "MLlib" and the reason
 * @param state "running", "finished" or "failed"
 * @param millis the time of the latest step, or of the end
 * @param steps the most steps that the fit may take, or 0 if that is not known
 * @param loss the objective after the latest step, or null if the estimator has none
 */
public record FitStatus(
    long id,
    String estimator,
    String trainer,
    String state,
    long startMillis,
    long millis,
    int step,
    int steps,
    @Nullable Double loss)
    implements SparkListenerEvent {
  /** Returns the step and the loss, as the tab and the log show them. */
  public String progress() {
    return step == 0
        ? ""
        : "step "
            + step
            + (steps == 0 ? "" : " of at most " + steps)
            + (loss == null ? "" : String.format(Locale.ROOT, ", loss %.6g", loss));
  }
}
