"""All of :mod:`pyspark.ml.recommendation`."""

from pyspark.ml import recommendation as _sparks
from pyspark.ml.recommendation import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["ALS"]
__all__ += [name for name in _mirror.public_names(_sparks) if name not in __all__]
__getattr__ = _mirror.rest_of(_sparks)


class ALS(OnBusbar, _sparks.ALS):  # type: ignore[no-redef]
    """:class:`pyspark.ml.recommendation.ALS`, trained in one stage."""
