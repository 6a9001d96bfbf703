package busbar.ml.clustering;

/** For Python only: PySpark finds its class of this name by this one's name. */
public final class KMeans extends io.busbar.ml.clustering.KMeans {
  private static final long serialVersionUID = 1;

  public KMeans() {}

  public KMeans(String uid) {
    super(uid);
  }
}
