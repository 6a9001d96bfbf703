"""All of :mod:`pyspark.ml.recommendation`, with Busbar's estimators in place of MLlib's."""

from pyspark.ml import recommendation as _pyspark
from pyspark.ml.recommendation import *

from busbar.ml import _mirror
from busbar.ml._wrapper import OnBusbar

__all__ = ["ALS"]
__all__ += [name for name in _mirror.public_names(_pyspark) if name not in __all__]
__getattr__ = _mirror.forward_to(_pyspark)


class ALS(OnBusbar, _pyspark.ALS):  # type: ignore[no-redef]
    """:class:`pyspark.ml.recommendation.ALS`, trained in one stage."""
