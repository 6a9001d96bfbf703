"""Patches PySpark's own estimators, so that they train with Busbar."""

from typing import Any

from pyspark.ml.param import Params
from pyspark.ml.wrapper import JavaEstimator

from busbar.ml._progress import progress_bar
from busbar.ml._wrapper import OnBusbar


def install() -> None:
    """Makes Busbar fit the estimators of ``pyspark.ml``, even those already imported or created.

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
        copy = Params.copy(estimator)  # Java's own copy would keep only the parameters.
        copy._java_obj = ours._replacement_for(estimator._java_obj)
        with progress_bar(copy.uid):
            return JavaEstimator._fit(copy, dataset)

    return fit
