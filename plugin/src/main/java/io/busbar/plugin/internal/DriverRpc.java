package io.busbar.plugin.internal;

import java.io.Serializable;

/**
 * A request from an executor to the driver. The request object carries the code that handles it, so
 * a module can add one without changing the plugin. Send it with {@link ExecutorRuntime#ask}.
 */
public interface DriverRpc<R extends Serializable> extends Serializable {
  /**
   * Handles the request. All of them run on one RPC thread of the driver, so this must not block.
   */
  R answer(BusbarDriverPlugin driver);
}
