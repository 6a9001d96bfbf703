package io.busbar.ml.internal.stage;

/** Ends a fit's stage after its checkpoint has been saved. Another stage goes on from there. */
public final class FitPaused extends RuntimeException {
  private static final long serialVersionUID = 1;

  public FitPaused() {
    super("The fit has paused.", null, false, false);
  }
}
