package io.busbar.ml.internal.compat;

import java.io.Serializable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.StringUtils;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.regression.LinearRegressionTrainingSummary;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.Platform;
import scala.Some;
import scala.Tuple2;

/** Creates a linear regression's training summary. Spark 4.1 and 3.5 construct it differently. */
public final class RegressionSummaries {
  private RegressionSummaries() {}

  /**
   * The metrics that MLlib's summary computes from all rows in its constructor.
   *
   * @param rows the number of rows with nonzero weight
   */
  public record Metrics(
      long rows, double explainedVariance, double absoluteError, double squaredError, double r2)
      implements Serializable {}

  /**
   * Attaches a summary to a model. Constructing MLlib's summary runs a job that transforms every
   * row. So this constructs it on a single row, and then overwrites its metrics and predictions
   * with those of the whole dataset.
   *
   * @param inverseDiagonal the diagonal of the inverse Gramian from the normal equations, or a
   *     single zero
   */
  public static void attach(
      LinearRegressionModel model,
      Dataset<?> dataset,
      double[] inverseDiagonal,
      double[] history,
      Supplier<Metrics> metrics) {
    Map<String, Object> row = new LinkedHashMap<>();
    row.put(model.getLabelCol(), 1.0);
    if (model.isDefined(model.weightCol()) && !model.getWeightCol().isEmpty()) {
      row.put(model.getWeightCol(), 1.0);
    }
    row.put(model.getFeaturesCol(), Vectors.sparse(model.numFeatures(), new int[0], new double[0]));
    boolean plain = row.keySet().stream().noneMatch(name -> StringUtils.containsAny(name, ".`"));
    if (!plain || model.getPredictionCol().isEmpty()) {
      make(model, dataset, inverseDiagonal, history);
      return;
    }
    StructField[] columns =
        row.entrySet().stream()
            .map(
                value ->
                    DataTypes.createStructField(
                        value.getKey(),
                        value.getValue() instanceof Double
                            ? DataTypes.DoubleType
                            : SQLDataTypes.VectorType(),
                        false))
            .toArray(StructField[]::new);
    List<Row> one = List.of(RowFactory.create(row.values().toArray()));
    make(
        model,
        dataset.sparkSession().createDataFrame(one, new StructType(columns)),
        inverseDiagonal,
        history);
    fill(model, dataset, metrics.get());
  }

  private static void fill(LinearRegressionModel model, Dataset<?> dataset, Metrics metrics) {
    long centred = metrics.rows - (model.getFitIntercept() ? 1 : 0);
    long freedom = centred - model.numFeatures();
    Map<String, Object> fields =
        Map.of(
            "predictions", model.transform(dataset),
            "numInstances", metrics.rows,
            "degreesOfFreedom", freedom,
            "explainedVariance", metrics.explainedVariance,
            "meanAbsoluteError", metrics.absoluteError,
            "meanSquaredError", metrics.squaredError,
            "rootMeanSquaredError", Math.sqrt(metrics.squaredError),
            "r2", metrics.r2,
            "r2adj", 1 - (1 - metrics.r2) * centred / freedom);
    model.summary().numInstances(); // Force this lazy val, or it would overwrite the field later.
    try {
      for (var field : fields.entrySet()) {
        FieldUtils.writeField(model.summary(), field.getKey(), field.getValue(), true);
      }
    } catch (IllegalAccessException | IllegalArgumentException e) {
      throw new LinkageError("its regression's summary has other fields", e);
    }
  }

  private static void make(
      LinearRegressionModel model, Dataset<?> dataset, double[] inverseDiagonal, double[] history) {
    try {
      Method create =
          MethodUtils.getAccessibleMethod(
              LinearRegressionModel.class,
              "createSummary",
              Dataset.class,
              double[].class,
              double[].class,
              double[].class);
      if (create != null) {
        double[] all = model.coefficients().toArray();
        create.invoke(
            model,
            dataset,
            inverseDiagonal,
            history,
            model.getFitIntercept() ? ArrayUtils.add(all, model.intercept()) : all);
        return;
      }
      Tuple2<LinearRegressionModel, String> predictor = model.findSummaryModelAndPredictionCol();
      model.setSummary(
          new Some<>(
              LinearRegressionTrainingSummary.class
                  .getConstructor(
                      Dataset.class,
                      String.class,
                      String.class,
                      String.class,
                      LinearRegressionModel.class,
                      double[].class,
                      double[].class)
                  .newInstance(
                      predictor._1().transform(dataset),
                      predictor._2(),
                      model.getLabelCol(),
                      model.getFeaturesCol(),
                      predictor._1(),
                      inverseDiagonal,
                      history)));
    } catch (InvocationTargetException e) {
      Platform.throwException(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("it makes a regression's summary in an unknown way", e);
    }
  }
}
