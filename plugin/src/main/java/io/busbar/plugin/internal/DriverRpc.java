package io.busbar.plugin.internal;

import java.io.Serializable;

/** A question from an executor, which carries the code that answers it on the driver. */
public interface DriverRpc<R extends Serializable> extends Serializable {
  /** Runs on the driver's one thread for plugins, so it must never block. */
  R answer(BusbarDriverPlugin driver);
}
