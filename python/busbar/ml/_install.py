"""Makes PySpark's own estimators train as Busbar's do."""

from typing import Any

from pyspark.ml.param import Params
from pyspark.ml.wrapper import JavaEstimator

from busbar.ml._wrapper import OnBusbar


def install() -> None:
    """Has Busbar fit the estimators of ``pyspark.ml``, whenever they were imported or made.

    They stay PySpark's classes, so what you save needs no Busbar to load.
    """
    for ours in OnBusbar.__subclasses__():
        ours.__bases__[1]._fit = _fit_as(ours)  # type: ignore[attr-defined]


def uninstall() -> None:
    """Undoes :func:`install`."""
    for ours in OnBusbar.__subclasses__():
        if "_fit" in vars(ours.__bases__[1]):
            delattr(ours.__bases__[1], "_fit")


def _fit_as(ours: Any) -> Any:
    def fit(estimator: Any, dataset: Any) -> Any:
        twin = Params.copy(estimator)  # Java's own copy would keep only the parameters.
        twin._java_obj = ours._in_place_of(estimator._java_obj)
        return JavaEstimator._fit(twin, dataset)

    return fit
