package busbar.ml.regression;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class RandomForestRegressor extends io.busbar.ml.regression.RandomForestRegressor {
  private static final long serialVersionUID = 1;

  public RandomForestRegressor() {}

  public RandomForestRegressor(String uid) {
    super(uid);
  }
}
