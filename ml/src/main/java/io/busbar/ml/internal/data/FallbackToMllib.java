package io.busbar.ml.internal.data;

/**
 * Ends a fit that MLlib should make instead. Bad input goes that way too, so that the user gets the
 * very error of their Spark release.
 */
public class FallbackToMllib extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** A variance is not finite. */
  public static final class Overflow extends FallbackToMllib {
    private static final long serialVersionUID = 1;

    public Overflow(String why) {
      super(why);
    }
  }

  public FallbackToMllib(String why) {
    super(why);
  }

  public static void unless(boolean condition, String why) {
    if (!condition) {
      throw new FallbackToMllib(why);
    }
  }
}
