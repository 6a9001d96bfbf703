package busbar.ml.recommendation;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class ALS extends io.busbar.ml.recommendation.ALS {
  private static final long serialVersionUID = 1;

  public ALS() {}

  public ALS(String uid) {
    super(uid);
  }
}
