package busbar.ml.regression;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class GBTRegressor extends io.busbar.ml.regression.GBTRegressor {
  private static final long serialVersionUID = 1;

  public GBTRegressor() {}

  public GBTRegressor(String uid) {
    super(uid);
  }
}
