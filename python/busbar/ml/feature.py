"""All of :mod:`pyspark.ml.feature`, with Busbar's estimators in place of MLlib's."""

from pyspark.ml import feature as _pyspark
from pyspark.ml.feature import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["PCA"]
__all__ += [name for name in _mirror.public_names(_pyspark) if name not in __all__]
__getattr__ = _mirror.forward_to(_pyspark)


class PCA(OnBusbar, _pyspark.PCA):  # type: ignore[no-redef]
    """:class:`pyspark.ml.feature.PCA`, trained in one stage."""
