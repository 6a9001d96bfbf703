package io.busbar.ml.internal.tree;

import io.busbar.ml.internal.Fit;
import io.busbar.ml.internal.compat.TreeSizeLimit;
import io.busbar.ml.internal.data.FallbackToMllib;
import io.busbar.ml.internal.data.InputSummary;
import io.busbar.ml.internal.data.LabelKind;
import java.util.List;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.commons.lang3.math.NumberUtils;
import org.apache.spark.ml.classification.ProbabilisticClassifier;
import org.apache.spark.ml.param.ParamMap;
import org.apache.spark.ml.regression.DecisionTreeRegressionModel;
import org.apache.spark.ml.tree.DecisionTreeParams;
import org.apache.spark.ml.tree.GBTParams;
import org.apache.spark.ml.tree.RandomForestParams;
import org.apache.spark.ml.tree.TreeEnsembleParams;
import org.apache.spark.ml.util.MetadataUtils;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.functions;
import scala.Option;

/**
 * The driver's side of the six tree estimators: it checks their parameters, runs {@link Forest} or
 * {@link Boosting}, and converts the result to MLlib's nodes.
 */
public final class TreeFit {
  // MLlib's own limits.
  private static final int MAX_INFERRED_CLASSES = 100;
  private static final int MAX_DEPTH = 30;
  private static final int MAX_BOOSTING_MIB = 10_240;

  /** A bin must fit in a {@code char}, with one to spare. */
  private static final int MAX_BINS = 65_535;

  /** A parameter of the classifiers from Spark 4.3 on. */
  private static final String PRUNE_TREE = "pruneTree";

  private final DecisionTreeParams estimator;
  private final Dataset<?> dataset;

  /**
   * The trained trees, as MLlib's nodes.
   *
   * @param classes 0 for regression trees
   */
  public record Grown(List<org.apache.spark.ml.tree.Node> roots, int width, int classes) {}

  private TreeFit(DecisionTreeParams estimator, Dataset<?> dataset) {
    this.estimator = estimator;
    this.dataset = dataset;
  }

  /** Fits a decision tree or a random forest. */
  public static <M> M forest(
      DecisionTreeParams estimator,
      Dataset<?> dataset,
      Function<Grown, M> model,
      Supplier<M> mllib) {
    var own = new TreeFit(estimator, dataset);
    boolean classifies = estimator instanceof ProbabilisticClassifier;
    int trees = estimator instanceof RandomForestParams forest ? forest.getNumTrees() : 1;
    return own.withInput(
        dataset,
        classifies ? LabelKind.CLASS : LabelKind.NUMBER,
        fit -> {
          TreeConfig config =
              own.config(
                  fit.inputSummary(), classifies ? own.classes(fit.inputSummary()) : 0, trees);
          return model.apply(own.grown(fit.run(new Forest(config, trees)), config));
        },
        mllib);
  }

  /**
   * Fits gradient-boosted trees. {@code model} makes the model from the trees and their weights.
   */
  public static <M> M boosted(
      GBTParams estimator,
      Dataset<?> dataset,
      String lossType,
      BiFunction<DecisionTreeRegressionModel[], double[], M> model,
      Supplier<M> mllib) {
    var own = new TreeFit(estimator, dataset);
    BoostLoss loss = BoostLoss.valueOf(lossType.toUpperCase(Locale.ROOT));
    LabelKind labelKind = loss == BoostLoss.LOGISTIC ? LabelKind.BINARY : LabelKind.NUMBER;
    String validationCol =
        estimator.isDefined(estimator.validationIndicatorCol())
            ? estimator.getValidationIndicatorCol()
            : "";
    if (validationCol.isEmpty()) {
      return own.withInput(dataset, labelKind, fit -> own.boost(loss, model, fit), mllib);
    }
    return own.withInput(
        dataset.filter(functions.not(functions.col(validationCol))),
        labelKind,
        fit ->
            own.withInput(
                dataset.filter(functions.col(validationCol)),
                labelKind,
                validation -> own.boost(loss, model, fit, validation),
                mllib),
        mllib);
  }

  private <M> M withInput(
      Dataset<?> rows, LabelKind labelKind, Function<Fit, M> busbar, Supplier<M> mllib) {
    var input =
        new Fit.Input(rows, estimator.getLabelCol(), estimator.getFeaturesCol(), labelKind, false);
    return Fit.orMllib(estimator, input, busbar, mllib);
  }

  private <M> M boost(
      BoostLoss loss,
      BiFunction<DecisionTreeRegressionModel[], double[], M> model,
      Fit fit,
      Fit... validation) {
    var params = (GBTParams) estimator;
    FallbackToMllib.unless(
        params.getMaxIter() > 0 && params.getMaxMemoryInMB() <= MAX_BOOSTING_MIB,
        "maxIter or maxMemoryInMB is out of range");
    for (Fit other : validation) {
      FallbackToMllib.unless(
          other.inputSummary().width() == fit.inputSummary().width(), "the vectors differ in size");
    }
    checkThresholds(2);
    TreeConfig config = config(fit.inputSummary(), 0, 1);
    var boosting =
        new Boosting(
            config, loss, params.getMaxIter(), params.getStepSize(), params.getValidationTol());
    DecisionTreeRegressionModel[] trees =
        regressionTrees(params, grown(fit.run(boosting, validation), config));
    return model.apply(
        trees, IntStream.range(0, trees.length).mapToDouble(boosting::weightOf).toArray());
  }

  /** Returns the trees of an ensemble, with the ensemble's parameters copied to each. */
  public static DecisionTreeRegressionModel[] regressionTrees(
      TreeEnsembleParams estimator, Grown grown) {
    return grown.roots.stream()
        .map(root -> new DecisionTreeRegressionModel(root, grown.width))
        .map(tree -> estimator.copyValues(tree, ParamMap.empty()))
        .toArray(DecisionTreeRegressionModel[]::new);
  }

  private Grown grown(TreeRoots trees, TreeConfig config) {
    boolean prunes =
        !estimator.hasParam(PRUNE_TREE)
            || (Boolean) estimator.getOrDefault(estimator.getParam(PRUNE_TREE));
    var roots = trees.roots().stream().map(root -> MllibNodes.of(root, config, prunes)).toList();
    FallbackToMllib.unless(
        TreeSizeLimit.allows(roots), "the model is larger than Spark Connect allows");
    return new Grown(roots, config.width(), config.classes());
  }

  private int classes(InputSummary inputSummary) {
    Option<Object> stated =
        MetadataUtils.getNumClasses(dataset.schema().apply(estimator.getLabelCol()));
    int seen = (int) inputSummary.largestLabel() + 1;
    int classes = stated.isEmpty() ? seen : (Integer) stated.get();
    FallbackToMllib.unless(
        seen <= (stated.isEmpty() ? MAX_INFERRED_CLASSES : classes), "a label is too large");
    FallbackToMllib.unless(classes > 1, "there is only one class");
    checkThresholds(classes);
    return classes;
  }

  private void checkThresholds(int classes) {
    FallbackToMllib.unless(
        !(estimator instanceof ProbabilisticClassifier<?, ?, ?> classifier)
            || !classifier.isDefined(classifier.thresholds())
            || classifier.getThresholds().length == classes,
        "there is not one threshold for each class");
  }

  private TreeConfig config(InputSummary inputSummary, int classes, int trees) {
    int maxBins = (int) Math.min(estimator.getMaxBins(), inputSummary.totalRows());
    FallbackToMllib.unless(maxBins <= MAX_BINS, "maxBins is over " + MAX_BINS);
    FallbackToMllib.unless(estimator.getMaxDepth() <= MAX_DEPTH, "maxDepth is over " + MAX_DEPTH);
    String impurity = (String) estimator.getOrDefault(estimator.getParam("impurity"));
    var ensemble = estimator instanceof TreeEnsembleParams params ? params : null;
    return new TreeConfig(
        Impurity.valueOf(impurity.toUpperCase(Locale.ROOT)),
        classes,
        arities(inputSummary.width(), maxBins),
        maxBins,
        estimator.getMaxDepth(),
        estimator.getMinInstancesPerNode(),
        estimator.getMinWeightFractionPerNode() * inputSummary.weight(),
        estimator.getMinInfoGain(),
        (long) estimator.getMaxMemoryInMB() << 20,
        featuresPerNode(
            ensemble == null ? "all" : ensemble.getFeatureSubsetStrategy(),
            inputSummary.width(),
            trees,
            classes),
        new Bagging(
            ensemble == null ? 1 : ensemble.getSubsamplingRate(),
            estimator instanceof RandomForestParams forest && forest.getBootstrap()),
        estimator.getSeed());
  }

  private int[] arities(int width, int maxBins) {
    int[] arities = new int[width];
    var stated =
        MetadataUtils.getCategoricalFeatures(dataset.schema().apply(estimator.getFeaturesCol()))
            .iterator();
    while (stated.hasNext()) {
      var entry = stated.next();
      int feature = (Integer) entry._1();
      int arity = (Integer) entry._2();
      FallbackToMllib.unless(
          feature < width && arity > 0 && arity <= maxBins,
          "a categorical feature lies outside the vectors, or has no categories or over maxBins");
      arities[feature] = arity;
    }
    return arities;
  }

  private static int featuresPerNode(String strategy, int width, int trees, int classes) {
    return switch (strategy) {
      case "auto" ->
          featuresPerNode(
              trees == 1 ? "all" : classes > 0 ? "sqrt" : "onethird", width, trees, classes);
      case "all" -> width;
      case "sqrt" -> (int) Math.ceil(Math.sqrt(width));
      case "log2" -> Math.max(1, (int) Math.ceil(Math.log(width) / Math.log(2)));
      case "onethird" -> (int) Math.ceil(width / 3.0);
      default -> {
        int count = NumberUtils.toInt(strategy, 0);
        yield count > 0
            ? Math.min(count, width)
            : (int) Math.ceil(Double.parseDouble(strategy) * width);
      }
    };
  }
}
