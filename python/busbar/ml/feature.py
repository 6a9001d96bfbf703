"""All of :mod:`pyspark.ml.feature`."""

from pyspark.ml import feature as _sparks
from pyspark.ml.feature import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["PCA"]
__all__ += [name for name in _mirror.public_names(_sparks) if name not in __all__]
__getattr__ = _mirror.rest_of(_sparks)


class PCA(OnBusbar, _sparks.PCA):  # type: ignore[no-redef]
    """:class:`pyspark.ml.feature.PCA`, trained in one stage."""
