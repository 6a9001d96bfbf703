from pyspark.ml.evaluation import *  # noqa: F403
