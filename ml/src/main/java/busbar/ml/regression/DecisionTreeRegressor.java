package busbar.ml.regression;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class DecisionTreeRegressor extends io.busbar.ml.regression.DecisionTreeRegressor {
  private static final long serialVersionUID = 1;

  public DecisionTreeRegressor() {}

  public DecisionTreeRegressor(String uid) {
    super(uid);
  }
}
