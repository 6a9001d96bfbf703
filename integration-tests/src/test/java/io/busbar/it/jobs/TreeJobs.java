package io.busbar.it.jobs;

import io.busbar.bench.jobs.MlWorkload;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.spark.ml.Model;
import org.apache.spark.ml.attribute.Attribute;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.attribute.NominalAttribute;
import org.apache.spark.ml.attribute.NumericAttribute;
import org.apache.spark.ml.classification.GBTClassificationModel;
import org.apache.spark.ml.classification.RandomForestClassificationModel;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.regression.GBTRegressionModel;
import org.apache.spark.ml.tree.DecisionTreeModel;
import org.apache.spark.ml.tree.InternalNode;
import org.apache.spark.ml.tree.Node;
import org.apache.spark.ml.tree.TreeEnsembleModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** Grows trees with MLlib and with Busbar, and compares them node for node. */
public final class TreeJobs {
  public static final Job VERSUS = Job.of(TreeJobs::versus);

  private static final double ROUNDING = 1e-9;

  private int same;
  private int ties;
  private int wrong;

  private TreeJobs() {}

  /**
   * Rows with categories of these arities, and numbers that tie, are skewed, or are mostly 0.
   * Beside the usual columns, they have a numeric target, and held, which is true for a fifth.
   */
  static Dataset<Row> table(SparkSession spark, int rows, int partitions, int... arities) {
    Attribute[] attributes = new Attribute[4 + arities.length];
    Arrays.setAll(
        attributes,
        j ->
            j < 4
                ? NumericAttribute.defaultAttr()
                : NominalAttribute.defaultAttr().withNumValues(arities[j - 4]));
    StructType schema =
        new StructType()
            .add(
                "features",
                SQLDataTypes.VectorType(),
                false,
                new AttributeGroup("features", attributes).toMetadata())
            .add("class", DataTypes.DoubleType)
            .add("label", DataTypes.DoubleType)
            .add("weight", DataTypes.DoubleType)
            .add("target", DataTypes.DoubleType)
            .add("held", DataTypes.BooleanType);
    return spark.createDataFrame(
        spark
            .sparkContext()
            .range(0, rows, 1, partitions)
            .toJavaRDD()
            .map(number -> row((Long) number, arities)),
        schema);
  }

  private static Row row(long number, int[] arities) {
    var random = new SplittableRandom(number);
    double[] x = new double[4 + arities.length];
    x[0] = random.nextGaussian();
    x[1] = Math.rint(2 * random.nextGaussian());
    x[2] = Math.exp(3 * random.nextGaussian());
    x[3] = random.nextInt(5) == 0 ? random.nextDouble(-1, 2) : 0;
    double score = x[0] * x[1] / 2 + Math.log(x[2]) / 4 + x[3] + random.nextGaussian() / 2;
    for (int j = 0; j < arities.length; j++) {
      x[4 + j] = (int) (Math.pow(random.nextDouble(), 2) * arities[j]);
      score += Math.sin(x[4 + j] * (j + 2)) / 2;
    }
    Vector features = Vectors.dense(x);
    return RowFactory.create(
        number % 3 == 0 ? features.toSparse() : features,
        (double) Math.floorMod((int) Math.floor(score / 1.5), 4),
        score > 0.5 ? 1.0 : 0.0,
        number % 7 == 0 ? 0 : random.nextDouble(0.1, 3),
        score,
        random.nextInt(5) == 0);
  }

  /** Takes "INPUT CLASS PARAMETERS". */
  static String versus(Driver driver) throws Exception {
    String[] words = (driver.argument + " ").split(" ", 3);
    Dataset<Row> data = MlJobs.input(driver, words[0]);
    Model<?> theirs = MlWorkload.create(MlWorkload.MLLIB + words[1], words[2]).fit(data);
    long before = MlJobs.sentBytes(driver);
    Model<?> ours = MlWorkload.create(MlWorkload.BUSBAR + words[1], words[2]).fit(data);
    return differences(theirs, ours, data) + " sent:" + (MlJobs.sentBytes(driver) - before);
  }

  /**
   * Compares two models' trees from their roots down. Returns counts of nodes: "same"; "ties",
   * which have equal gains but other splits; and "wrong". The nodes below a tie or a wrong node are
   * not compared. "weights" is the gap between the trees' weights. "details" is the gap between
   * what the models derive from their trees, such as feature importances, which a tie may change.
   */
  static String differences(Model<?> theirs, Model<?> ours, Dataset<Row> data) throws Exception {
    if (ours.getClass() != theirs.getClass() || !ours.hasParent()) {
      throw new AssertionError(ours.getClass() + " has the parent " + ours.parent());
    }
    var counts = new TreeJobs();
    List<DecisionTreeModel> expected = treesOf(theirs);
    List<DecisionTreeModel> found = treesOf(ours);
    counts.wrong = Math.abs(expected.size() - found.size());
    for (int tree = 0; tree < Math.min(expected.size(), found.size()); tree++) {
      counts.compare(expected.get(tree).rootNode(), found.get(tree).rootNode());
    }
    return "same:"
        + counts.same
        + " ties:"
        + counts.ties
        + " wrong:"
        + counts.wrong
        + " weights:"
        + MlJobs.gap(weightsOf(theirs), weightsOf(ours))
        + " details:"
        + MlJobs.gap(details(theirs, data), details(ours, data));
  }

  static List<DecisionTreeModel> treesOf(Model<?> model) {
    return model instanceof TreeEnsembleModel<?> ensemble
        ? List.of(ensemble.trees())
        : List.of((DecisionTreeModel) model);
  }

  private static double[] weightsOf(Model<?> model) {
    return model instanceof TreeEnsembleModel<?> ensemble
        ? ensemble.treeWeights()
        : new double[] {1};
  }

  private void compare(Node expected, Node found) {
    double[] sums = expected.impurityStats().stats();
    double noise = ROUNDING * (1 + Math.abs(expected.impurityStats().calculate()));
    if (expected.impurityStats().rawCount() != found.impurityStats().rawCount()
        || !(MlJobs.gap(sums, found.impurityStats().stats()) < ROUNDING)
        || !(Math.abs(gainOf(expected) - gainOf(found)) < noise)) {
      wrong++;
    } else if (expected instanceof InternalNode a
        && found instanceof InternalNode b
        && a.split().equals(b.split())) {
      same++;
      compare(a.leftChild(), b.leftChild());
      compare(a.rightChild(), b.rightChild());
    } else if (expected instanceof InternalNode
        || found instanceof InternalNode
        || !(Math.abs(expected.impurity() - found.impurity()) < noise)) {
      ties++;
    } else if (Math.abs(expected.prediction() - found.prediction()) < noise) {
      same++;
    } else {
      wrong++;
    }
  }

  static double gainOf(Node node) {
    return node instanceof InternalNode split ? split.gain() : 0;
  }

  private static double[] details(Model<?> model, Dataset<Row> data) throws Exception {
    Vector first = data.first().getAs("features");
    Class<?> type = model.getClass();
    double[] own = {};
    if (model instanceof GBTRegressionModel boosted) {
      own = boosted.evaluateEachIteration(data, boosted.getLossType());
    } else if (model instanceof GBTClassificationModel boosted) {
      own = boosted.evaluateEachIteration(data);
    } else if (model instanceof RandomForestClassificationModel forest) {
      own = new double[] {forest.summary().accuracy()};
    }
    double[][] all = {
      ((Vector) type.getMethod("featureImportances").invoke(model)).toArray(),
      model instanceof TreeEnsembleModel<?> ensemble
          ? ensemble.predictLeaf(first).toArray()
          : new double[] {((DecisionTreeModel) model).predictLeaf(first)},
      own
    };
    return Arrays.stream(all).flatMapToDouble(Arrays::stream).toArray();
  }
}
