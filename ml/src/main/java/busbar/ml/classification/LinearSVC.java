package busbar.ml.classification;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class LinearSVC extends io.busbar.ml.classification.LinearSVC {
  private static final long serialVersionUID = 1;

  public LinearSVC() {}

  public LinearSVC(String uid) {
    super(uid);
  }
}
