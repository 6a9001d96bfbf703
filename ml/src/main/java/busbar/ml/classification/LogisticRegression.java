package busbar.ml.classification;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class LogisticRegression extends io.busbar.ml.classification.LogisticRegression {
  private static final long serialVersionUID = 1;

  public LogisticRegression() {}

  public LogisticRegression(String uid) {
    super(uid);
  }
}
