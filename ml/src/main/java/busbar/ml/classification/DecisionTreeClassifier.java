package busbar.ml.classification;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class DecisionTreeClassifier
    extends io.busbar.ml.classification.DecisionTreeClassifier {
  private static final long serialVersionUID = 1;

  public DecisionTreeClassifier() {}

  public DecisionTreeClassifier(String uid) {
    super(uid);
  }
}
