from pyspark.ml.tuning import *  # noqa: F403
