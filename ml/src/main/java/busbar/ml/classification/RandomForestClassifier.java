package busbar.ml.classification;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class RandomForestClassifier
    extends io.busbar.ml.classification.RandomForestClassifier {
  private static final long serialVersionUID = 1;

  public RandomForestClassifier() {}

  public RandomForestClassifier(String uid) {
    super(uid);
  }
}
