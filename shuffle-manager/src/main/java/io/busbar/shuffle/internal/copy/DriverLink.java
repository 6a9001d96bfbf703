package io.busbar.shuffle.internal.copy;

import io.busbar.plugin.internal.DriverRpc;
import java.io.IOException;
import java.io.Serializable;

/** Calls the driver. */
interface DriverLink {
  <R extends Serializable> R ask(DriverRpc<R> call) throws IOException;
}
