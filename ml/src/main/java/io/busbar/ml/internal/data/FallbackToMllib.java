package io.busbar.ml.internal.data;

/**
 * Abandons Busbar's fit, so that MLlib's runs instead. Invalid input is handled this way too, so
 * that users get exactly the error that their Spark release gives.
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
