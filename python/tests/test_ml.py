import importlib
import json
import pkgutil
import re
import runpy
import sys
from types import SimpleNamespace

import pyspark.ml
import pytest
from pyspark.ml import Pipeline, Transformer
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import TrainValidationSplit
from pyspark.ml.util import DefaultParamsWritable

import busbar.ml
import cluster

OURS = {"LogisticRegression", "LinearSVC", "LinearRegression", "KMeans", "PCA", "TorchDistributor"}
TREES = {"DecisionTree", "RandomForest", "GBT"}
OURS |= {"ALS", *(kind + use for kind in TREES for use in ("Classifier", "Regressor"))}


def test_every_name_of_every_module_is_there():
    modules = [found.name for found in pkgutil.iter_modules(pyspark.ml.__path__) if not found.ispkg]
    replaced = set()
    for name in ["", *(f".{m}" for m in modules), ".linalg", ".param.shared", ".torch.distributor"]:
        sparks = importlib.import_module(f"pyspark.ml{name}")
        ours = importlib.import_module(f"busbar.ml{name}")
        starred = {}
        exec(f"from busbar.ml{name} import *", starred)  # noqa: S102
        assert set(getattr(sparks, "__all__", [])) <= set(starred)
        for key, value in list(vars(sparks).items()):
            if key.startswith("_") or isinstance(value, type(sparks)):
                continue
            if getattr(ours, key) is not value:
                assert issubclass(getattr(ours, key), value)
                replaced.add(key)
    assert replaced == OURS
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("busbar.ml.nothing")


def test_install_reaches_estimators_made_earlier_and_can_be_undone(spark, tmp_path):
    rows = [(Vectors.dense(n % 7, n % 3), float(n % 7 + n % 5 > 5)) for n in range(200)]
    data = spark.createDataFrame(rows, ["features", "label"])
    estimator = LogisticRegression(regParam=0.1)

    def fit():
        model = estimator.fit(data)
        return model._java_obj.parent().getClass().getName(), model.coefficients.toArray()

    busbar.ml.install()
    busbar.ml.install()
    try:
        trainer, ours = fit()
        estimator.save(str(tmp_path / "saved"))
    finally:
        busbar.ml.uninstall()
    assert trainer == "busbar.ml.classification.LogisticRegression"
    assert "busbar" not in next((tmp_path / "saved/metadata").glob("part-*")).read_text()
    trainer, sparks = fit()
    assert trainer == "org.apache.spark.ml.classification.LogisticRegression"
    assert ours == pytest.approx(sparks, rel=1e-5)


def test_install_keeps_what_was_set_on_the_java_estimator(spark):
    rows = [(Vectors.dense(n % 7, n % 3), float(n % 7 + n % 5 > 5)) for n in range(200)]
    data = spark.createDataFrame(rows, ["features", "label"])
    start = LogisticRegression(maxIter=2).fit(data)

    def fit(estimator):
        estimator._java_obj.setInitialModel(start._java_obj).setMaxIter(1)
        model = estimator.fit(data)
        return model._java_obj.parent().getClass().getName(), model.summary.objectiveHistory

    _, sparks = fit(LogisticRegression())
    assert sparks[0] == pytest.approx(start.summary.objectiveHistory[-1])
    busbar.ml.install()
    try:
        fits = [fit(LogisticRegression()), fit(busbar.ml.classification.LogisticRegression())]
    finally:
        busbar.ml.uninstall()
    assert fits == [("busbar.ml.classification.LogisticRegression", pytest.approx(sparks))] * 2


class InPython(Transformer, DefaultParamsWritable):
    """A stage that makes PySpark save a pipeline with its own writers, and not with Java's."""

    def _transform(self, dataset):
        return dataset


@pytest.mark.slow
@pytest.mark.parametrize("first", [[], [InPython()]], ids=["by Java", "by Python"])
def test_only_what_is_not_fitted_is_saved_with_busbars_class(spark, tmp_path, first):
    rows = [(Vectors.dense(n % 7), float(n % 7 > 3)) for n in range(50)]
    data = spark.createDataFrame(rows, ["features", "label"])
    tree = busbar.ml.classification.DecisionTreeClassifier(maxDepth=1)
    tuning = TrainValidationSplit(
        estimator=Pipeline(stages=[*first, tree]),
        estimatorParamMaps=[{}],
        evaluator=RegressionEvaluator(),
    )

    def saved_class(instance):
        instance.save(str(tmp_path / instance.uid))
        stages = tmp_path / instance.uid / "estimator/stages"
        (metadata,) = stages.glob(f"*{tree.uid}/metadata/part-*")
        return json.loads(metadata.read_text())["class"]

    assert saved_class(tuning) == "busbar.ml.classification.DecisionTreeClassifier"
    fitted = saved_class(tuning.fit(data))
    assert fitted == "org.apache.spark.ml.classification.DecisionTreeClassifier"


def test_trees_and_als_are_fitted_by_busbar_and_save(spark, tmp_path):
    rows = [(Vectors.dense(n % 7, n % 3), float(n % 7 > 3), n % 11, n % 5) for n in range(200)]
    data = spark.createDataFrame(rows, ["features", "label", "user", "item"])
    for estimator in (
        busbar.ml.classification.GBTClassifier(maxIter=2),
        busbar.ml.regression.RandomForestRegressor(numTrees=2),
        busbar.ml.recommendation.ALS(
            ratingCol="label", maxIter=1, numUserBlocks=2, numItemBlocks=2
        ),
    ):
        path = str(tmp_path / estimator.uid)
        estimator.save(path)
        model = type(estimator).load(path).fit(data)
        assert model._java_obj.parent().getClass().getName().startswith("busbar.ml.")
        assert model.transform(data).where("abs(prediction - label) <= 1").count() == 200


@pytest.mark.parametrize(
    "name, expected", [("column_means", "[499.5, 999.0]"), ("estimators", "accuracy 1.0")]
)
def test_the_examples_run(spark, capsys, name, expected):
    runpy.run_path(str(cluster.CHECKOUT / f"examples/python/{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out


def test_a_fit_in_a_notebook_shows_its_step_and_loss(spark, monkeypatch):
    shown = []
    handle = SimpleNamespace(update=lambda bundle, **_: shown.append(bundle["text/html"]))
    notebook = SimpleNamespace(
        get_ipython=lambda: SimpleNamespace(kernel=None),
        display=SimpleNamespace(display=lambda *_, **__: handle),
    )
    monkeypatch.setitem(sys.modules, "IPython", notebook)
    monkeypatch.setattr("busbar.ml._progress._INTERVAL_SECONDS", 0.005)
    rows = [(Vectors.dense(n % 7, n % 3), float(n % 7 + n % 5 > 5)) for n in range(200)]
    data = spark.createDataFrame(rows, ["features", "label"])
    importlib.import_module("busbar.ml.classification").LogisticRegression(maxIter=9).fit(data)
    step = r'<progress value="\d" max="9">.* trained by Busbar: step \d of at most 9, loss 0\.\d+'
    assert any(re.fullmatch(step, html) for html in shown), shown
    assert shown[-1] == ""
