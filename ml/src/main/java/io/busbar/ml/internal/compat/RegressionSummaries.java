package io.busbar.ml.internal.compat;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import org.apache.commons.lang3.ArrayUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.spark.ml.regression.LinearRegressionModel;
import org.apache.spark.ml.regression.LinearRegressionTrainingSummary;
import org.apache.spark.sql.Dataset;
import org.apache.spark.unsafe.Platform;
import scala.Some;
import scala.Tuple2;

/** Makes a linear regression's training summary, which Spark 4.1 makes in another way than 3.5. */
public final class RegressionSummaries {
  private RegressionSummaries() {}

  /**
   * Gives a model its summary. This runs a job.
   *
   * @param inverseDiagonal from the normal equations, or just a zero
   */
  public static void attach(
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
