"""Makes a subclass of one of PySpark's estimators wrap Busbar's Java class."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyspark
from pyspark.ml.util import JavaMLReader, _jvm
from pyspark.ml.wrapper import JavaWrapper
from pyspark.sql.utils import is_remote

from busbar.ml._progress import progress_bar


def _java_name(estimator: type) -> str:
    """Returns the name of the class in busbar.ml that an estimator is, or extends."""
    ours = next(base for base in estimator.__mro__ if OnBusbar in base.__bases__)
    return f"{ours.__module__}.{ours.__name__}"


def _check_connect() -> None:
    if is_remote() and pyspark.__version__.startswith("3."):
        raise RuntimeError("Over Spark Connect, estimators need Spark 4. Or use spark-submit.")


@contextmanager
def _explain_missing_jar() -> Iterator[None]:
    try:
        yield
    except TypeError as missing:  # Py4J mistakes a class that it cannot find for a package.
        raise RuntimeError(
            "Busbar's jar is not on the driver's class path. Start Spark with "
            "busbar.configure, or pass the jar with --jars."
        ) from missing


class _Reader(JavaMLReader[Any]):
    """Loads an estimator that Busbar or MLlib has saved."""

    @classmethod
    def _java_loader_class(cls, clazz: type) -> str:
        return f"io.{_java_name(clazz)}"

    def load(self, path: str) -> Any:
        saved = super().load(path)
        loaded: Any = self._clazz()
        loaded._resetUid(saved.uid)
        loaded._java_obj = loaded._new_java_obj("", saved.uid)
        loaded._setDefault(**{param.name: value for param, value in saved._defaultParamMap.items()})
        for param, value in saved._paramMap.items():
            loaded._set(**{param.name: value})
        return loaded


class OnBusbar:
    """A mixin that swaps in Busbar's Java class. List it before PySpark's estimator."""

    uid: str

    def _fit(self, dataset: Any) -> Any:
        with progress_bar(self.uid):
            return super()._fit(dataset)  # type: ignore[misc]

    @classmethod
    def _new_java_obj(cls, java_class: str, *args: Any) -> Any:
        _check_connect()
        with _explain_missing_jar():
            return JavaWrapper._new_java_obj(_java_name(cls), *args)

    @classmethod
    def _replacement_for(cls, java_estimator: Any) -> Any:
        """Returns Busbar's Java estimator with all the settings of MLlib's.

        An estimator of any other class is returned unchanged.
        """
        _check_connect()
        ours = _java_name(cls)
        if isinstance(java_estimator, str):  # Over Spark Connect, it is the name of its class.
            mllib_name = ours.replace("busbar", "org.apache.spark", 1)
            return ours if java_estimator == mllib_name else java_estimator
        with _explain_missing_jar():
            return _jvm().io.busbar.ml.internal.EstimatorConverter.toFit(java_estimator, ours)

    @classmethod
    def read(cls) -> Any:
        """Returns a reader for estimators of this class."""
        _check_connect()
        if is_remote():
            return super().read()  # type: ignore[misc]
        return _Reader(cls)  # type: ignore[arg-type]
