package io.busbar.shuffle.internal.fetch;

import java.io.IOException;

/** The executor does not have the requested map output, so a retry cannot help. */
public final class OutputMissingException extends IOException {
  private static final long serialVersionUID = 1;

  public OutputMissingException() {
    super("the executor does not have this output; the shuffle may have been cleaned up");
  }
}
