package io.busbar.collectives;

import org.jspecify.annotations.Nullable;

/** A collective call failed. The message names the call and the rank at fault. */
public final class CollectiveException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public CollectiveException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
