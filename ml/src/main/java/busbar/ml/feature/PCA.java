package busbar.ml.feature;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class PCA extends io.busbar.ml.feature.PCA {
  private static final long serialVersionUID = 1;

  public PCA() {}

  public PCA(String uid) {
    super(uid);
  }
}
