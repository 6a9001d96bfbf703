from pyspark.ml.pipeline import *  # noqa: F403
