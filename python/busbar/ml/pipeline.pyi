from pyspark.ml.pipeline import *
