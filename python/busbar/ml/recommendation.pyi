from pyspark.ml.recommendation import *  # noqa: F403
