package busbar.ml.regression;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class LinearRegression extends io.busbar.ml.regression.LinearRegression {
  private static final long serialVersionUID = 1;

  public LinearRegression() {}

  public LinearRegression(String uid) {
    super(uid);
  }
}
