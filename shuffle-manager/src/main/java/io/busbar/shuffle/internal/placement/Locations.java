package io.busbar.shuffle.internal.placement;

import java.io.Serializable;
import java.util.List;

/**
 * The driver's answer to a reader that looks for some outputs.
 *
 * @param holders for each output, the id of an executor, {@link #PENDING} or {@link #NONE}
 * @param progress a count of finished copies, by which a waiting reader knows that work goes on
 * @param pollMillis how long to wait before asking again for a pending output
 */
public record Locations(List<String> holders, long progress, long pollMillis)
    implements Serializable {
  /** A copy is on its way to an executor. */
  public static final String PENDING = "?";

  /** The driver knows of no copy. */
  public static final String NONE = "";
}
