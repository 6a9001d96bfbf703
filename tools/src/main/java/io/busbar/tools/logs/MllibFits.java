package io.busbar.tools.logs;

import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The fits of MLlib for which Busbar has an estimator, recognized by a frame in their stages' call
 * sites. Each has an assumed speed-up. That is well below the benchmark's, since a real fit also
 * reads its input, and starts in a cold JVM.
 */
enum MllibFits {
  TREES("ml\\.tree\\.impl\\.", 5),
  ALS("ml\\.recommendation\\.ALS\\$?\\.", 2.5),
  KMEANS("mllib\\.clustering\\.KMeans\\.", 4),
  PCA("mllib\\.feature\\.PCA\\.", 2),
  LINEAR("ml\\.optim\\.(loss\\.RDDLossFunction|WeightedLeastSquares)\\.", 3);

  final double gain;

  @SuppressWarnings("ImmutableEnumChecker")
  private final Pattern frame;

  MllibFits(String frame, double gain) {
    this.frame = Pattern.compile("org\\.apache\\.spark\\." + frame);
    this.gain = gain;
  }

  static Optional<MllibFits> at(String callSite) {
    return Stream.of(values()).filter(fit -> fit.frame.matcher(callSite).find()).findFirst();
  }
}
