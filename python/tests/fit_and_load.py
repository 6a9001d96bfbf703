"""A job for spark-submit. "save FOLDER" fits and saves; "load FOLDER" loads in a fresh process."""

import sys

from pyspark.ml import Pipeline, PipelineModel, classification, clustering, feature, regression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.sql import SparkSession


def name(value):
    return f"{type(value).__module__}.{type(value).__name__}"


def save(spark, folder):
    import busbar.ml

    rows = [(Vectors.dense(n % 7, n * n % 11, n % 3), float(n % 7 + n % 5 > 5)) for n in range(300)]
    data = spark.createDataFrame(rows, ["features", "label"]).cache()
    cases = [
        (classification, "LogisticRegression", {"maxIter": 5}, lambda m: m.coefficients),
        (classification, "LinearSVC", {"maxIter": 5}, lambda m: m.coefficients),
        (regression, "LinearRegression", {}, lambda m: m.summary.pValues),
        (clustering, "KMeans", {"k": 3}, lambda m: [m.summary.trainingCost]),
        (feature, "PCA", {"k": 2, "inputCol": "features"}, lambda m: m.explainedVariance),
    ]
    for module, estimator, params, figures in cases:
        ours = getattr(getattr(busbar.ml, module.__name__.split(".")[-1]), estimator)(**params)
        found = ours.fit(data)
        expected = getattr(module, estimator)(**params).fit(data)
        assert type(found) is type(expected)
        for a, b in zip(figures(found), figures(expected), strict=True):
            assert abs(a - b) <= 1e-6 * max(1, abs(b)), (estimator, a, b)

    classifier = busbar.ml.classification.LogisticRegression(maxIter=9)
    pipeline = Pipeline(stages=[classifier])
    grid = ParamGridBuilder().addGrid(classifier.regParam, [0.01, 0.1]).build()
    CrossValidator(
        estimator=pipeline,
        estimatorParamMaps=grid,
        evaluator=BinaryClassificationEvaluator(),
        numFolds=2,
        parallelism=2,
    ).fit(data).save(f"{folder}/tuned")
    pipeline.save(f"{folder}/pipeline")
    pipeline.fit(data).save(f"{folder}/model")
    Pipeline(stages=[classification.OneVsRest(classifier=classifier)]).fit(data).save(
        f"{folder}/one-vs-rest"
    )
    clustering.KMeans(k=4).save(f"{folder}/stock")
    spark._jvm.io.busbar.ml.clustering.KMeans().setK(6).save(f"{folder}/java")
    print("saved")


def load(folder):
    print(name(PipelineModel.load(f"{folder}/model").stages[0]))
    print(name(CrossValidatorModel.load(f"{folder}/tuned").getEstimator().getStages()[0]))
    classifier = PipelineModel.load(f"{folder}/one-vs-rest").stages[0].getClassifier()
    print(name(classifier), classifier.getMaxIter())
    assert "busbar.ml" not in sys.modules
    stage = Pipeline.load(f"{folder}/pipeline").getStages()[0]  # Before any import of busbar.
    print(name(stage), stage.getMaxIter())

    from busbar.ml.clustering import KMeans

    for saved in ("stock", "java"):
        loaded = KMeans.load(f"{folder}/{saved}")
        print(name(loaded), loaded.getK())
        loaded.save(f"{folder}/{saved}-again")
        again = KMeans.load(f"{folder}/{saved}-again")
        assert (again.uid, again.getSeed()) == (loaded.uid, loaded.getSeed())


if __name__ == "__main__":
    session = SparkSession.builder.getOrCreate()
    if sys.argv[1] == "save":
        save(session, sys.argv[2])
    else:
        load(sys.argv[2])
