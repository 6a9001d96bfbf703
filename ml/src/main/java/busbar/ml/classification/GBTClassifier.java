package busbar.ml.classification;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class GBTClassifier extends io.busbar.ml.classification.GBTClassifier {
  private static final long serialVersionUID = 1;

  public GBTClassifier() {}

  public GBTClassifier(String uid) {
    super(uid);
  }
}
